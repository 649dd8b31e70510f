#pragma once

#include "harness/verdict.hpp"

namespace assay::harness {

/// Counts an element that is outside its bound, and takes its error into the symptom's size.
void add_wrong_element(Symptom& symptom, DType dtype, double got, double want, double bound);

}  // namespace assay::harness
