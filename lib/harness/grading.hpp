#pragma once

#include "harness/severity.hpp"
#include "harness/verdict.hpp"

// How a failure gets its severity. docs/reports.md states the same rules.
namespace assay::harness {

/// The severity of a failed verdict. `test` is null where no single case shows the failure.
Severity severity_of(const Verdict& verdict, const Case* test);

/// NaN, an infinity, a subnormal, or a value so large or so small that one product takes it out of
/// the range. Ordinary programs hold none of these.
bool is_extreme(DType dtype, double value);

/// Whether an error of `ratio` bounds, which is this share of the value, costs only a few bits.
bool is_few_bits(DType dtype, double ratio, double relative_error);

}  // namespace assay::harness
