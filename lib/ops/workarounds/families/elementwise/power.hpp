#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// a^b. libtorch's gradient of the base overflows in a^(b - 1), and takes its sign from b - 1,
/// which may round to a number of the other parity.
Tensor tensor_power(const Tensor& a, const Tensor& b);

/// base^t. libtorch rounds the base to the dtype of `t`, an error that the exponent multiplies.
Tensor power_of_number(double base, const Tensor& t);

}  // namespace assay::ops::workarounds
