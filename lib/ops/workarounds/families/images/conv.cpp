#include "ops/workarounds/families/images/conv.hpp"

#include <c10/util/strides.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "ops/workarounds/families/images/conv_gradients.hpp"
#include "ops/workarounds/families/images/windows.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops::workarounds {
namespace {

/// The f32 lanes of AVX-512, the widest block of channels that oneDNN uses.
constexpr int64_t kChannelBlock = 16;

bool all_one(IntArrayRef values) {
  return std::ranges::all_of(values, [](int64_t value) { return value == 1; });
}

/// For the weight gradient of a strided 1x1 kernel, oneDNN packs a channels_last image into a
/// buffer that is too small unless the image has a whole block of channels.
bool overruns_packed_image(const Tensor& weight, const Geometry& geometry) {
  return is_differentiated(weight) && weight.size(1) < kChannelBlock &&
         all_one(weight.sizes().slice(2)) && !all_one(geometry.stride);
}

/// With AVX-512, oneDNN misplaces the rows of a channels_last image of one channel if each has
/// a single window. A transposed convolution's windows are its input.
bool misplaces_rows(const Tensor& image, const Tensor& weight, const Geometry& geometry,
                    int64_t padding) {
  const int64_t span = ((weight.size(-1) - 1) * geometry.dilation.back()) + 1;
  const int64_t stride = geometry.stride.back();
  return stride > 1 && (geometry.is_transposed() ? image.size(-1) == 1
                                                 : image.size(-1) + (2 * padding) - span < stride);
}

/// To split a weight into groups, oneDNN goes by the strides of its dims of size 1 too.
bool misleads_grouping(const Tensor& weight, const Geometry& geometry) {
  return geometry.groups > 1 &&
         weight.strides() != IntArrayRef(c10::contiguous_strides(weight.sizes()));
}

/// oneDNN calls a null kernel for a run of windows that see nothing but padding.
bool may_miss_image(const Tensor& input, const Tensor& weight, const Geometry& geometry) {
  const IntArrayRef extent = image_extent(input, geometry.padding.size());
  for (int64_t i = 0; i < std::ssize(extent); ++i) {
    const Slide slide{weight.size(i + 2), geometry.padding[i], geometry.dilation[i]};
    if (slide.may_miss(extent[i])) {
      return true;
    }
  }
  return false;
}

/// cuDNN sums halves in f32, but its result is rounded before libtorch adds the bias. It is not
/// given an output padding as large as the stride, and libtorch's own kernel rounds each tap's sum.
bool rounds_twice_on_cuda(const Tensor& bias, const Geometry& geometry) {
  return bias.defined() ||
         !std::ranges::equal(geometry.output_padding,
                             geometry.stride.slice(0, geometry.output_padding.size()), std::less());
}

/// The most terms in a sum over channels and taps, for the result or the input's gradient.
int64_t channel_terms(const Tensor& weight, const Geometry& geometry) {
  const int64_t channels = std::max(weight.size(0) / geometry.groups, weight.size(1));
  return channels * c10::multiply_integers(weight.sizes().slice(2));
}

}  // namespace

Tensor safe_convolution(Convolve convolve, const Tensor& input, const Tensor& weight,
                        const Tensor& bias, const Geometry& geometry) {
  if (!workarounds_enabled() || (input.is_cuda() && !rounds_twice_on_cuda(bias, geometry))) {
    return convolve(input, weight, bias, geometry.padding);
  }
  if (input.is_cuda()) {
    return widen_half<AutocastOn::kEveryDevice>(convolve, input, weight, bias, geometry.padding);
  }
  const auto avoiding_crashes = [&](Tensor image, Tensor kernel, const Tensor& offsets) {
    std::vector<int64_t> padding = geometry.padding.vec();
    if (!geometry.is_transposed() &&
        (may_miss_image(image, kernel, geometry) || has_shallow_volume(image, kernel, geometry))) {
      image = padded(image, padding, 0);
      std::ranges::fill(padding, 0);
    }
    if (overruns_packed_image(kernel, geometry) ||
        misplaces_rows(image, kernel, geometry, padding.back())) {
      image = row_major(image);
      kernel = row_major(kernel);
    }
    if (misleads_grouping(kernel, geometry)) {
      // The native kernel's gradient goes wrong if only the weight passes for channels_last.
      const bool is_row_major = image.suggest_memory_format() == at::MemoryFormat::Contiguous;
      kernel = kernel.clone((is_row_major ? image : kernel).suggest_memory_format());
    }
    if (is_differentiated(kernel)) {
      // The backward pass refuses a weight that is channels_last but for the strides of 1s.
      kernel = kernel.contiguous(kernel.suggest_memory_format());
    }
    Geometry safe = geometry;
    safe.padding = padding;
    return needs_gradients_in_pieces(image, kernel, offsets, safe)
               ? with_gradients_in_pieces(convolve, image, kernel, offsets, safe)
               : convolve(image, kernel, offsets, padding);
  };
  const int64_t terms = channel_terms(weight, geometry);
  return widen_long_sum<AutocastOn::kEveryDevice>(terms > kLongestCostlySum ? terms : 1,
                                                  avoiding_crashes, input, weight, bias);
}

}  // namespace assay::ops::workarounds
