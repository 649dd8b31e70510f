#pragma once

#include <tuple>
#include <vector>

#include "ops/dtypes.hpp"
#include "ops/workarounds/switch.hpp"

namespace assay::ops::workarounds {
namespace detail {

bool floats_are(ScalarType dtype, const Tensor& t);
bool floats_are(ScalarType dtype, TensorList tensors);
inline bool floats_are(ScalarType dtype, const std::vector<Tensor>& tensors) {
  return floats_are(dtype, TensorList(tensors));
}
template <class Other>
bool floats_are(ScalarType /*dtype*/, const Other& /*other*/) {
  return true;
}

/// Casts a floating tensor and leaves everything else as it is.
Tensor cast_floats(ScalarType dtype, const Tensor& t);
std::vector<Tensor> cast_floats(ScalarType dtype, TensorList tensors);
inline std::vector<Tensor> cast_floats(ScalarType dtype, const std::vector<Tensor>& tensors) {
  return cast_floats(dtype, TensorList(tensors));
}
template <class Other>
Other cast_floats(ScalarType /*dtype*/, const Other& other) {
  return other;
}
template <class... Tensors>
std::tuple<Tensors...> cast_floats(ScalarType dtype, const std::tuple<Tensors...>& results) {
  const auto cast_each = [&](const Tensors&... t) { return std::tuple(cast_floats(dtype, t)...); };
  return std::apply(cast_each, results);
}

}  // namespace detail

/// Returns `body(first, rest...)`. If the floating tensors among the arguments are all f16 or all
/// bf16, the body gets them in f32, and its results and their gradients are rounded once.
/// Mixed dtypes and calls under autocast reach the body unchanged, so libtorch's rules decide.
/// The body gets copies, so it must not write to its arguments.
template <class Body, class... Rest>
auto widen_half(const Body& body, const Tensor& first, const Rest&... rest) {
  const ScalarType dtype = first.scalar_type();
  if (!is_half(first) || !workarounds_enabled() || under_autocast(first) ||
      !(detail::floats_are(dtype, rest) && ...)) {
    return body(first, rest...);
  }
  return detail::cast_floats(dtype, body(detail::cast_floats(at::kFloat, first),
                                         detail::cast_floats(at::kFloat, rest)...));
}

}  // namespace assay::ops::workarounds
