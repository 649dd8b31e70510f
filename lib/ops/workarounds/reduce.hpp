#pragma once

#include "ops/workarounds/lanes.hpp"

// Each takes half types through `widen_half`, and is libtorch's own call when switched off.
namespace assay::ops::workarounds {

/// The sum behind libtorch's mean overflows.
Tensor mean_in_range(const Tensor& t, Lanes lanes);

enum class Spread : uint8_t { variance, deviation };

/// libtorch's squares leave the range, and its rounded mean swamps a small spread.
Tensor spread_in_range(Spread kind, const Tensor& t, Lanes lanes);

/// libtorch's powers leave the range, and on the CPU their sum drifts and then stalls.
Tensor norm_in_range(const Tensor& t, double p, Lanes lanes);

/// libtorch's gradient exp(t - result) is only as good as the rounded result.
Tensor logsumexp_with_normalised_gradient(const Tensor& t, int64_t dim, bool keepdim);

}  // namespace assay::ops::workarounds
