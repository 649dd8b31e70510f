#pragma once

#include <ATen/ATen.h>

namespace assay::ops {

using at::Device;
using at::IntArrayRef;
using at::Scalar;
using at::ScalarType;
using at::Tensor;  // An absent optional argument is an undefined Tensor.
using at::TensorList;

}  // namespace assay::ops
