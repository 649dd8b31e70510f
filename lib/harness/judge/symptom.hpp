#pragma once

#include "harness/judge/verdict.hpp"

namespace assay::harness {

/// Counts an element that is outside its bound, and takes its error into the symptom's size.
void add_wrong_element(Symptom& symptom, DType dtype, double got, double want, double bound);

/// Whether it has a size. A wrong shape has none, and neither has a broken law.
bool is_measured(const Symptom& symptom);

/// "result values" for "result precision" and "result bias", which are fainter signs of the same
/// error. Any other cause is returned as it is.
std::string graver_cause(const std::string& cause);

/// All that is wrong in a failed verdict. An output's non-finite elements and its other wrong ones
/// are two symptoms, so that neither hides behind the other.
std::vector<Symptom> symptoms_of(const Verdict& verdict);

/// Keeps one symptom of each cause: that with the largest error, and the largest counts.
void merge_symptom(std::vector<Symptom>& symptoms, const Symptom& added);

}  // namespace assay::harness
