#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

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
    if (const KnownFinding* finding = find_covering(*dangerous_, test)) {
      return {.problem = Problem{Status::skip, Direction::forward,
                                 "it would meet the known crash " + finding->id}};
    }
    return subject_->run(test);
  }

  Outcome request(const Json& message) override { return subject_->request(message); }

 private:
  Subject* subject_;
  const std::vector<KnownFinding>* dangerous_;
};

}  // namespace assay::harness
