#pragma once

#include "harness/judge/outcome.hpp"

// How much work a call is, for its rates.
namespace assay::perf {

/// The size of the call's arguments and outputs. 0 for an op that only makes a view.
double bytes_of(const harness::Case& test, const harness::Outcome& outcome);

/// The multiplications and additions of the call's matrix products, by the textbook. 0 for an op
/// that has none.
double flops_of(const harness::Case& test, const harness::Outcome& outcome);

}  // namespace assay::perf
