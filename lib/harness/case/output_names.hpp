#pragma once

#include <string>

#include "harness/tensor/array.hpp"

namespace assay::harness {

/// "grad.params" for "grad.params[2]".
inline std::string stem(const std::string& output_name) {
  return output_name.substr(0, output_name.find('['));
}

/// What follows an output's name to say which element is meant: "[2,17]", or nothing at rank 0.
inline std::string place(const Array& array, std::int64_t index) {
  return array.shape.empty() ? "" : format_shape(unravel(index, array.shape));
}

}  // namespace assay::harness
