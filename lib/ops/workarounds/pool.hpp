#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

using Pool = c10::function_ref<Tensor(const Tensor& input)>;
using PaddedPool = c10::function_ref<Tensor(const Tensor& input, IntArrayRef padding)>;

/// A dilated window that steps over the whole image gets an index outside it, through which the
/// backward pass writes. Such an image is padded beforehand. Halves sum their gradient in f32.
Tensor safe_max_pool(PaddedPool pool, const Tensor& input, IntArrayRef kernel_size,
                     IntArrayRef padding, IntArrayRef dilation);

/// An average over the last dims of `input`. Halves go through f32, and on the CPU the means whose
/// sums overflowed are taken again at a smaller scale. The running sum of a large `window`
/// drifts there in f32, and is taken in f64.
Tensor safe_average_pool(Pool pool, const Tensor& input, IntArrayRef window);

/// Whether to use `empty_pool`: libtorch refuses the gradient of an empty adaptive pool.
bool pools_to_nothing(IntArrayRef output_size);
Tensor empty_pool(const Tensor& input, IntArrayRef output_size);

}  // namespace assay::ops::workarounds
