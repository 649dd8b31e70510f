#pragma once

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <vector>

#include "harness/case/case_json.hpp"
#include "harness/run/known.hpp"
#include "harness/run/session.hpp"

namespace assay::harness {

inline std::vector<KnownFinding> dangerous_among(const std::vector<KnownFinding>& findings) {
  std::vector<KnownFinding> dangerous;
  std::ranges::copy_if(findings, std::back_inserter(dangerous), &KnownFinding::is_dangerous);
  return dangerous;
}

/// Keeps the inputs of a known crash from the subject. An overrun could fail a later case.
class WithoutKnownCrashes : public Subject {
 public:
  WithoutKnownCrashes(Subject& subject, const std::vector<KnownFinding>& dangerous)
      : subject_(&subject), dangerous_(&dangerous) {}

  Outcome run(const Case& test) override {
    const KnownFinding* finding = find_covering(*dangerous_, test);
    return finding == nullptr ? subject_->run(test) : skipped_for(*finding);
  }

  Outcome request(const Json& message) override {
    const KnownFinding* finding =
        dangerous_->empty() || !message.contains("case")
            ? nullptr
            : find_covering(*dangerous_, case_from_json(Field(message)["case"]));
    return finding == nullptr ? subject_->request(message) : skipped_for(*finding);
  }

 private:
  static Outcome skipped_for(const KnownFinding& finding) {
    return {.problem = Problem{Status::skip, Direction::forward,
                               "it would meet the known crash " + finding.id}};
  }

  Subject* subject_;
  const std::vector<KnownFinding>* dangerous_;
};

}  // namespace assay::harness
