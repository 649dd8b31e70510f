#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/options.hpp"

namespace assay::cli {

/// Known findings drawn from failures. Each is for one op, dtype and direction, and for the regimes
/// that its failures have in common.
class DraftedFindings {
 public:
  explicit DraftedFindings(DeviceType device) : device_(device) {}

  /// Adds or widens findings to cover the failures. Returns the ops whose findings changed.
  std::set<std::string> cover(const Results& results);

  [[nodiscard]] const std::vector<KnownFinding>& findings() const { return findings_; }
  /// What went wrong in each op or model that has a failure which no finding may cover.
  [[nodiscard]] const std::map<std::string, std::string>& inexcusable() const {
    return inexcusable_;
  }

  /// Adds them to a file's list, under ids that it does not have yet. Those that differ only in
  /// their dtype become one.
  void append_to(Json& list) const;

 private:
  bool cover(const ResultKey& key, const Failure& failure);

  DeviceType device_;
  std::vector<KnownFinding> findings_;
  std::map<std::string, std::string> inexcusable_;
};

/// Whether a finding may cover the failure, and does so by what its case is like.
bool depends_on_its_case(const Failure& failure);

}  // namespace assay::cli
