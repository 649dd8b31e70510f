#include "ops/workarounds/families/movement/tensor.hpp"

#include <ATen/native/TypeProperties.h>

#include <bit>
#include <cmath>

#include "ops/checks/dtypes.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"

// An inexact f32 is moved to the neighbour whose last bit is set. That is never a midpoint of a
// half type, so the second rounding still sees on which side the value lay.
namespace assay::ops::workarounds {
namespace {

bool rounds_twice(ScalarType from, ScalarType to) {
  // Integers overflow f16 long before f32 has to round them.
  const bool affected =
      from == at::kDouble ? at::isReducedFloatingType(to)
                          : at::isIntegralType(from, /*includeBool=*/false) && to == at::kBFloat16;
  return affected && workarounds_enabled();
}

}  // namespace

Tensor rounding_once(const Tensor& t, ScalarType dtype) {
  if (!rounds_twice(t.scalar_type(), dtype)) {
    return t;
  }
  const Tensor single = t.to(at::kFloat);
  // Writing through a detached alias leaves the gradient that of a plain cast.
  const Tensor nearest = single.detach();
  const Tensor rest = t.detach() - nearest.to(t.scalar_type());
  const Tensor is_even = nearest.view(at::kInt).bitwise_and(1) == 0;
  const Tensor neighbour = at::nextafter(nearest, rest.sign().to(at::kFloat) * kInfinity);
  nearest.copy_(at::where(is_even & nearest.isfinite() & (rest != 0), neighbour, nearest));
  return t.is_floating_point() ? single : single.to(dtype);
}

std::vector<Tensor> rounding_once(TensorList tensors) {
  const ScalarType dtype = at::native::result_type(tensors);
  std::vector<Tensor> prepared;
  prepared.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    prepared.push_back(rounding_once(t, dtype));
  }
  return prepared;
}

Scalar fill_value(ScalarType dtype, double value) {
  const bool truncates = at::isIntegralType(dtype, /*includeBool=*/false);
  Scalar checked = element_for(dtype, truncates ? std::trunc(value) : value, "value");
  if (!rounds_twice(at::kDouble, dtype)) {
    return checked;
  }
  const auto nearest = static_cast<float>(value);
  if (value == nearest || std::bit_cast<uint32_t>(nearest) % 2 == 1) {
    return checked;
  }
  return std::nexttoward(nearest, value);
}

Tensor without_shared_rows(const Tensor& t) {
  if (!workarounds_enabled() || t.is_non_overlapping_and_dense()) {
    return t;
  }
  for (int64_t inner = 0; inner < t.dim(); ++inner) {
    for (int64_t outer = 0; outer < t.dim(); ++outer) {
      if (outer != inner && t.size(outer) > 1 && t.stride(outer) >= t.stride(inner) &&
          t.stride(outer) < t.stride(inner) * t.size(inner) && t.size(inner) > 1) {
        return t.contiguous();
      }
    }
  }
  return t;
}

}  // namespace assay::ops::workarounds
