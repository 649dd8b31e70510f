#pragma once

#include <cstdint>
#include <vector>

#include "harness/judge/answer.hpp"

namespace assay::harness {

/// The elements at these row-major positions, as a flat array.
Array picked(const Array& array, const std::vector<std::int64_t>& indices);

/// What is expected of the elements at these row-major positions alone. An output with a rule is
/// judged as a whole, so it comes back as it is. So does any output if there are no indices.
Expected sampled(const Expected& expected, std::vector<std::int64_t> indices);

}  // namespace assay::harness
