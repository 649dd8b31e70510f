#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "harness/run/session.hpp"

namespace assay::cli {

/// Remembers which checks have come to their end, at least once. From any thread.
class Completion {
 public:
  /// The checks, each made to note here when it finishes.
  std::vector<harness::Check> watch(std::vector<harness::Check> checks);

  [[nodiscard]] bool has_finished(const harness::Check& check) const;

  /// The ledger's results as a run reports them: without empty passes, and with those of watched
  /// checks that have not finished marked so.
  [[nodiscard]] harness::Results results_in(harness::Ledger& ledger) const;

 private:
  /// The suite, family, topic and check.
  using CheckId = std::tuple<std::string, std::string, std::string, std::string>;
  static CheckId id_of(const harness::Check& check);

  mutable std::mutex mutex_;
  std::map<CheckId, bool, std::less<>> finished_;
};

}  // namespace assay::cli
