#pragma once

// What the workarounds for convolutions, pools and patches share.

#include <algorithm>
#include <vector>

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops::workarounds {

/// A window along one dim.
struct Slide {
  int64_t kernel;
  int64_t padding;
  int64_t dilation;

  /// Whether a window can lie wholly in the padding, or step over an image of this size.
  [[nodiscard]] bool may_miss(int64_t size) const {
    return padding > (kernel - 1) * dilation || (padding > 0 && dilation > size);
  }
};

inline IntArrayRef image_extent(const Tensor& t, size_t rank) {
  return t.sizes().slice(t.sizes().size() - rank);
}

/// Unlike `contiguous`, this also resets the strides of size-1 dims, from which libtorch would
/// infer channels_last.
inline Tensor row_major(const Tensor& t) { return t.contiguous().view(-1).view(t.sizes()); }

/// About how many outputs read one pixel when the last dims of `t` are resized to `extent`.
inline int64_t readers_of_a_pixel(const Tensor& t, IntArrayRef extent, int64_t taps = 1) {
  const IntArrayRef sizes = image_extent(t, extent.size());
  std::vector<int64_t> readers(extent.size());
  for (size_t i = 0; i < extent.size(); ++i) {
    readers[i] = std::min(extent[i], taps * (1 + (extent[i] / sizes[i])));
  }
  return saturating_product(readers);
}

/// `t` with `fill` on both sides of each of its last dims.
inline Tensor padded(const Tensor& t, IntArrayRef padding, double fill) {
  std::vector<int64_t> last_first;
  for (const int64_t amount : padding) {
    last_first.insert(last_first.begin(), 2, amount);
  }
  return at::constant_pad_nd(t, last_first, fill);
}

}  // namespace assay::ops::workarounds
