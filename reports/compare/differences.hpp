#pragma once

#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// Something that two environments record differently, such as "libtorch".
struct Difference {
  std::string name;
  /// Empty: not recorded, or not set.
  std::string before;
  std::string after;
};

/// Leaves out what only tells how a run went, such as its start and its length.
std::vector<Difference> differences_between(const StoredRun& old_run, const StoredRun& new_run);

}  // namespace assay::reports
