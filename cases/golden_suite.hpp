#pragma once

#include "cases/store.hpp"
#include "harness/session.hpp"

namespace assay::cases {

/// The checks that need no Python: goldens, typed cases that carry their right values, the pinned
/// cases of known findings, and the distributions of the random ops.
std::vector<Check> golden_checks(const Path& cases_folder, const Ops& ops);

}  // namespace assay::cases
