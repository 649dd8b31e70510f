#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

using Pool = c10::function_ref<Tensor(const Tensor& input)>;
using PaddedPool = c10::function_ref<Tensor(const Tensor& input, IntArrayRef padding)>;

/// A dilated window that steps over the whole image gets an index outside it, through which the
/// backward pass writes. Such an image is padded beforehand. Halves sum their gradient in f32.
Tensor safe_max_pool(PaddedPool pool, const Tensor& input, IntArrayRef kernel_size,
                     IntArrayRef padding, IntArrayRef dilation);

/// The same in three dims. In channels_last_3d, libtorch's index for a window of -inf lacks the
/// depth, and it refuses a single volume whose strides pass for those of images in channels_last.
Tensor safe_volume_max_pool(PaddedPool pool, const Tensor& input, IntArrayRef kernel_size,
                            IntArrayRef padding, IntArrayRef dilation);

/// `input`, laid out for an average pool. CUDA's gradient in channels_last forgets the padding.
Tensor for_padded_average(const Tensor& input, IntArrayRef padding);

/// An average over the last `rank` dims of `input`, which in either direction adds up to `terms`.
/// The sums are wide enough, and on the CPU those that overflowed are taken again at a smaller
/// scale.
Tensor safe_average_pool(Pool pool, const Tensor& input, size_t rank, int64_t terms);

/// Whether to use `empty_pool`: libtorch refuses the gradient of an empty adaptive pool.
bool pools_to_nothing(IntArrayRef output_size);
Tensor empty_pool(const Tensor& input, IntArrayRef output_size);

}  // namespace assay::ops::workarounds
