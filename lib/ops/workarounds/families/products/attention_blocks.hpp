#pragma once

// Attention by its formula, a block of queries at a time. Halves are computed in f32, no sum
// drifts, and the gradient's weights come from a softmax of their own, so they add up to 1 at any
// score. Query and key must not be empty, and autocast must be off.

#include "ops/workarounds/families/products/attention.hpp"

namespace assay::ops::workarounds {

Tensor attention_in_blocks(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& mask, const AttentionSettings& settings);

using AttentionKernel = Tensor (*)(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const Tensor& mask, const AttentionSettings& settings);

/// The result of `kernel`, with the gradient of the formula. There must be no dropout.
Tensor with_gradient_in_blocks(AttentionKernel kernel, const Tensor& query, const Tensor& key,
                               const Tensor& value, const Tensor& mask,
                               const AttentionSettings& settings);

}  // namespace assay::ops::workarounds
