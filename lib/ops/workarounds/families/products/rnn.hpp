#pragma once

#include <ATen/autocast_mode.h>

#include <algorithm>

#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops::workarounds {

/// Returns `body(input, state, params)`. Halves are computed in f32, because the sums of the gates
/// and of their gradients overflow and stall. On the CPU, f64 takes over if a value is so large
/// that a gate's gradient could overflow. Weight matrices are too large to look at.
template <class Body>
auto widen_recurrence(const Body& body, const Tensor& input, TensorList state, TensorList params) {
  const auto is_huge = [](const Tensor& t) { return !magnitudes_within(t, 0, 0x1p60); };
  const auto is_huge_bias = [&](const Tensor& t) { return t.dim() == 1 && is_huge(t); };
  if (may_inspect(input) && !under_autocast(input) &&
      (is_huge(input) || std::ranges::any_of(state, is_huge) ||
       std::ranges::any_of(params, is_huge_bias))) [[unlikely]] {
    return in_f64(body, input, state, params);
  }
  // A weight's gradient is a sum over all the steps of all the samples.
  const bool sums_rows = std::ranges::any_of(params, is_differentiated);
  const int64_t rows = saturating_product(input.sizes().slice(0, input.dim() - 1));
  const int64_t terms = std::max(input.size(-1), sums_rows ? rows : 1);
  const bool is_long = terms > kLongestCostlySum && !input.is_cuda();
  return widen_long_sum<AutocastOn::kEveryDevice>(is_long ? terms : 1, body, input, state, params);
}

/// The same for whole layers. CUDA keeps its halves: copies would leave cuDNN's flat buffer.
template <class Body>
auto widen_layers(const Body& body, const Tensor& input, TensorList state, TensorList params) {
  return input.is_cuda() ? body(input, state, params)
                         : widen_recurrence(body, input, state, params);
}

/// The same for a whole LSTM. libtorch picks oneDNN for an f32 input before autocast casts it, and
/// fails if this CPU has no such kernel for the half type. Cast first, the choice is a sound one.
template <class Body>
auto widen_lstm(const Body& body, const Tensor& input, TensorList state, TensorList params) {
  if (!may_inspect(input) || !under_autocast(input) || input.scalar_type() != at::kFloat) {
    return widen_layers(body, input, state, params);
  }
  const auto cast = [](const auto& tensors) {
    return at::autocast::cached_cast(at::autocast::get_autocast_dtype(at::kCPU), tensors, at::kCPU);
  };
  return body(cast(input), cast(state), cast(params));
}

}  // namespace assay::ops::workarounds
