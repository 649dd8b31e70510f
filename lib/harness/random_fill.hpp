#pragma once

#include "harness/array.hpp"
#include "harness/field.hpp"

namespace assay::harness {

/// The array for a `data` such as {"uniform": [-1, 1], "seed": 7}. docs/formats.md has all kinds.
Array random_fill(DType dtype, const Shape& shape, const Field& recipe);

}  // namespace assay::harness
