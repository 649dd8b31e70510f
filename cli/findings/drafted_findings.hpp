#pragma once

#include <compare>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/options/options.hpp"

namespace assay::cli {

/// Known findings drawn from comparisons, both failed and passed. Each is for one op, dtype,
/// direction and cause, for the inputs on which that was seen, and for errors of the size seen.
class DraftedFindings {
 public:
  /// What one of `kept` covers needs no new finding.
  /// `subject` is empty for findings that name none.
  DraftedFindings(Device device, std::string subject, std::vector<KnownFinding> kept)
      : device_(device), subject_(std::move(subject)), kept_(std::move(kept)) {}

  /// `check` is null for a failure that was recorded earlier and broke no law. `test` is null where
  /// no single case stands for the verdict.
  void add(const ResultKey& key, const Check* check, const Verdict& verdict, const Case* test);

  /// Draws the op's findings anew, from all that has been added.
  void redraw(const std::string& op);

  /// Whether a cause has been seen so seldom in the op that its inputs are little more than a
  /// guess.
  [[nodiscard]] bool has_rare_cause(const std::string& op) const;

  /// Without ids.
  [[nodiscard]] std::vector<KnownFinding> drafts() const;
  /// The kept findings, and then the drafts.
  [[nodiscard]] std::vector<KnownFinding> all() const;

 private:
  /// Comparisons that one finding may cover.
  struct Group {
    DType dtype;
    Direction direction;
    /// Empty for all the checks that judge a case by its values.
    std::string check;
    bool has_cases;

    auto operator<=>(const Group&) const = default;
  };

  struct Seen {
    std::vector<double> facts;
    std::vector<Symptom> symptoms;
    /// The causes that no kept finding covers.
    std::set<std::string> new_causes;
    /// Of a failure, if it is small enough to pin.
    std::shared_ptr<const Case> test;
    bool is_seeded = false;
  };

  [[nodiscard]] std::vector<KnownFinding> draw(const std::string& op, const Group& group,
                                               const std::vector<Seen>& seen,
                                               const std::string& cause) const;

  Device device_;
  std::string subject_;
  std::vector<KnownFinding> kept_;
  /// Both by op.
  std::map<std::string, std::map<Group, std::vector<Seen>>> seen_;
  std::map<std::string, std::vector<KnownFinding>> drafts_;
};

/// Adds a draft to a file's list, under an id that the list does not have yet.
void append_draft(Json& list, const KnownFinding& draft);

}  // namespace assay::cli
