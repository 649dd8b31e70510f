#include "ops/workarounds/mechanisms/widen.hpp"

#include <algorithm>

namespace assay::ops::workarounds::detail {
namespace {

bool is_float(const Tensor& t) { return t.defined() && t.is_floating_point(); }

}  // namespace

bool floats_are(ScalarType dtype, const Tensor& t) {
  return !is_float(t) || t.scalar_type() == dtype;
}

bool floats_are(ScalarType dtype, TensorList tensors) {
  return std::ranges::all_of(tensors, [&](const Tensor& t) { return floats_are(dtype, t); });
}

Tensor cast_floats(ScalarType dtype, const Tensor& t) { return is_float(t) ? t.to(dtype) : t; }

std::vector<Tensor> cast_floats(ScalarType dtype, TensorList tensors) {
  std::vector<Tensor> cast;
  cast.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    cast.push_back(cast_floats(dtype, t));
  }
  return cast;
}

}  // namespace assay::ops::workarounds::detail
