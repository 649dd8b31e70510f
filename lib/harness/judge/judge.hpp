#pragma once

#include "harness/case/case_file.hpp"
#include "harness/judge/answer.hpp"
#include "harness/judge/outcome.hpp"
#include "harness/judge/verdict.hpp"

namespace assay::harness {

/// Judges every output: dtype and shape, then where NaN and infinities stand, then each element
/// against its own bound. An output that the answer lacks is a failure too.
Verdicts judge(const Case& test, const Answer& answer, const Outcome& outcome);

/// Judges the outputs that a person gave values for.
Verdicts judge(const Case& test, const TypedWant& want, const Outcome& outcome);

/// Judges one output into `verdict`, element by element. Its rule, if any, is not applied.
void judge_output(const Expected& expected, const Array& got, Verdict& verdict);

/// The same, where `got` holds just the elements that `expected` has values for.
void judge_elements(const Expected& expected, const Array& got, Verdict& verdict);

/// The first verdict that failed, or null.
const Verdict* first_failure(const Verdicts& verdicts);

}  // namespace assay::harness
