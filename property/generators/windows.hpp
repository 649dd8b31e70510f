#pragma once

#include "property/draw/patterns.hpp"

// Windows that slide over an image: what convolutions, pools and patches share.
namespace assay::property {

/// The longest axis of an op whose reference costs many taps for each element.
inline constexpr std::int64_t kLongestImageAxis = 6000;

/// What an op allows for its windows.
struct WindowRules {
  bool dilates = true;
  /// Pools take at most half a kernel of padding.
  bool pads_half_kernel = false;
  /// The last window may overhang the padding.
  bool ceil_mode = false;
};

/// One entry of each list for each spatial dim.
struct Windows {
  Integers kernel;
  Integers stride;
  Integers padding;
  Integers dilation;
  /// The image's sizes.
  Shape extent;
  /// The part of `extent` past the last window.
  Integers leftover;
};

/// Kernel sizes that include those with paths of their own: all 1, all 3 and all above 3.
Integers draw_kernel(Draw& draw, std::size_t rank);

/// Settings, and an image that holds `counts` windows along each dim.
Windows draw_windows(Draw& draw, const Integers& kernel, const Shape& counts,
                     const WindowRules& rules = {});

/// Turns the last dim into a sliver of one or two pixels between wide margins, so that windows miss
/// it. The number of windows stays.
void make_sliver(Draw& draw, Windows& windows, std::int64_t count);

/// Whether to pile more windows onto one pixel than a sum in bf16 can count. Other dtypes would
/// need millions of taps.
bool piles_windows(Draw& draw);

/// Dense windows of which over 256 share a pixel. There are as many as a kernel has taps.
Windows piled_windows(Draw& draw, std::size_t rank);

/// A list as an argument: the ops of one spatial dim take a number.
Value per_dim(const Integers& values);

/// `sample` behind a batch dim, which is sometimes left out if it is 1.
Shape maybe_batched(Draw& draw, std::int64_t batch, const Shape& sample);

/// The number of dims that the op's windows slide along.
inline std::size_t window_rank(const Draw& draw) {
  return std::max(draw.op().find_param("stride")->fixed_length, 1);
}

}  // namespace assay::property
