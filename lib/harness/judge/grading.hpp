#pragma once

#include "harness/judge/severity.hpp"
#include "harness/judge/verdict.hpp"

// How a failure gets its severity. docs/failures.md states the same rules.
namespace assay::harness {

/// The severity of a failed verdict. `test` is null where no single case shows the failure.
Severity severity_of(const Verdict& verdict, const Case* test);

/// NaN, an infinity, a subnormal, or a value so large or so small that one product takes it out of
/// the range. Ordinary programs hold none of these.
bool is_extreme(DType dtype, double value);

/// Whether an error of `ratio` bounds, which is this share of the value, costs only a few bits.
bool is_few_bits(DType dtype, double ratio, double relative_error);

/// Counts two values that a law holds to be equal as `near` or `far`. The symptom gets no size,
/// since neither is known to be the right one.
void count_disagreement(Symptom& symptom, DType dtype, double one, double other, double bound);

}  // namespace assay::harness
