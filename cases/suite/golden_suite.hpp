#pragma once

#include "cases/suite/store.hpp"
#include "harness/run/session.hpp"

namespace assay::cases {

/// The checks that need no Python: goldens, typed cases that carry their right values, the pinned
/// cases of known findings, and the distributions of the random ops. With `tf32`, the live
/// reference has the last word on an f32 case, since the stored answers are for full f32.
/// `strict` is as for a Store.
std::vector<Check> golden_checks(const Path& cases_folder, const Ops& ops, bool tf32, bool strict);

}  // namespace assay::cases
