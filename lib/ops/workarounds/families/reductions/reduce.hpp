#pragma once

#include <tuple>

#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/lanes.hpp"

// Each is libtorch's own call when switched off. Those that do arithmetic widen half types.
namespace assay::ops::workarounds {

/// `reduce` over several dims, which it gets as one.
Tensor over_merged_dims(c10::function_ref<Tensor(const Tensor&, Lanes)> reduce, const Tensor& t,
                        IntArrayRef dims, bool keepdim);

/// libtorch stores partial sums in the result's dtype. No dims stands for all of them.
Tensor sum_in_range(const Tensor& t, IntArrayRef dims, bool keepdim);

/// The sum behind libtorch's mean overflows.
Tensor mean_in_range(const Tensor& t, Lanes lanes);

enum class Spread : uint8_t { variance, deviation };

/// libtorch's squares leave the range, and its rounded mean swamps a small spread.
Tensor spread_in_range(Spread kind, const Tensor& t, Lanes lanes, bool unbiased = true);

/// libtorch's powers leave the range, and on the CPU their sum drifts and then stalls.
Tensor norm_in_range(const Tensor& t, double p, Lanes lanes);

/// CUDA keeps the running sum in the tensor's dtype. The CPU keeps that of bf16 in f32, whose range
/// is no wider.
Tensor cumsum_in_wider_type(const Tensor& t, int64_t dim);

/// libtorch's gradient exp(t - result) is only as good as the rounded result.
Tensor logsumexp_with_normalised_gradient(const Tensor& t, int64_t dim, bool keepdim);

/// `select(t)`, which is one of its values. Except on CUDA, libtorch's gradient reads it back.
Tensor select_without_wait(UnaryFunction select, const Tensor& t);

/// libtorch takes a stride of 0 along `dim` for 1, and reads past the end of `t`.
std::tuple<Tensor, Tensor> median_within_bounds(const Tensor& t, int64_t dim, bool keepdim);

}  // namespace assay::ops::workarounds
