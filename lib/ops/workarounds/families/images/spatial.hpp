#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Whether to shuffle by the two functions below. The CPU kernels leave the shape of an empty
/// tensor as it is, and refuse a 5-d input or gradient whose strides look like channels_last.
bool shuffles_by_permuting(const Tensor& input);
Tensor permuting_pixel_shuffle(const Tensor& input, int64_t factor);
Tensor permuting_pixel_unshuffle(const Tensor& input, int64_t factor);

/// A grid that reads the same values from nearby. Far coordinates overflow to NaN, and a NaN
/// crashes the CPU kernel under border or reflection padding. It becomes -1, as PyTorch documents.
Tensor bounded_grid(const Tensor& grid, bool reflects);

/// `blend(image)`, a weighted sum of pixels. In libtorch an infinite pixel under a weight of zero
/// gives NaN, and a cubic's partial sums overflow.
Tensor blend_pixels(c10::function_ref<Tensor(const Tensor& image)> blend, const Tensor& image);

/// Whether to use `exact_nearest`: the kernels multiply by a ratio of sizes that is rounded to
/// f32, which for some sizes reads the pixel before the right one.
bool rounding_moves_nearest(const Tensor& input, IntArrayRef output_size);
Tensor exact_nearest(const Tensor& input, IntArrayRef output_size);

}  // namespace assay::ops::workarounds
