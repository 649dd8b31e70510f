#pragma once

#include "ops/types.hpp"

// libtorch converts f64 and integers to a half type through f32, which rounds twice: a value just
// beside a midpoint lands on it, and may then go the wrong way.
namespace assay::ops::workarounds {

/// A tensor whose conversion to `dtype` is the correctly rounded one of `t`, and which promotes
/// with `dtype` as `t` does.
Tensor rounding_once(const Tensor& t, ScalarType dtype);

/// The same for the tensors of a list and the dtype that they promote to.
std::vector<Tensor> rounding_once(TensorList tensors);

/// The same for the argument `value`, checked by `element_for`. An integer dtype truncates it.
Scalar fill_value(ScalarType dtype, double value);

/// A copy, if the rows of `t` overlap other than by expansion. oneDNN refuses such a gradient.
Tensor without_shared_rows(const Tensor& t);

}  // namespace assay::ops::workarounds
