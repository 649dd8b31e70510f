#pragma once

#include "harness/support/field.hpp"
#include "harness/tensor/array.hpp"

namespace assay::harness {

/// The array for a `data` such as {"uniform": [-1, 1], "seed": 7}. docs/formats.md has all kinds.
Array random_fill(DType dtype, const Shape& shape, const Field& recipe);

}  // namespace assay::harness
