#include "ops/workarounds/families/images/pool.hpp"

#include <algorithm>

#include "ops/workarounds/families/images/windows.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"

namespace assay::ops::workarounds {
namespace {

Tensor pool_padded_image(PaddedPool pool, const Tensor& input, IntArrayRef padding) {
  // The plain call checks the arguments, and knows which windows ceil_mode drops.
  const Tensor plain = pool(input.detach(), padding);
  Tensor result = pool(padded(input, padding, -kInfinity), std::vector<int64_t>(padding.size(), 0));
  for (int64_t dim = -std::ssize(padding); dim < 0; ++dim) {
    result = result.narrow(dim, 0, plain.size(dim));
  }
  return result.contiguous();
}

}  // namespace

Tensor safe_max_pool(PaddedPool pool, const Tensor& input, IntArrayRef kernel_size,
                     IntArrayRef padding, IntArrayRef dilation) {
  if (!workarounds_enabled() || !is_differentiated(input)) {
    return pool(input, padding);
  }
  const IntArrayRef extent = image_extent(input, padding.size());
  bool may_miss = false;
  for (size_t i = 0; i < extent.size(); ++i) {
    may_miss = may_miss || Slide{kernel_size[i], padding[i], dilation[i]}.may_miss(extent[i]);
  }
  const auto in_bounds = [&](const Tensor& image) {
    return may_miss ? pool_padded_image(pool, image, padding) : pool(image, padding);
  };
  return widen_long_sum<AutocastOn::kNoDevice>(saturating_product(kernel_size), in_bounds, input);
}

Tensor safe_volume_max_pool(PaddedPool pool, const Tensor& input, IntArrayRef kernel_size,
                            IntArrayRef padding, IntArrayRef dilation) {
  const auto laid_out = [&](const Tensor& given, IntArrayRef margin) {
    const Tensor volume = given.requires_grad() ? row_major(given) : given;
    if (volume.dim() != 4) {
      return pool(volume, margin);
    }
    const Tensor result = pool(volume.unsqueeze(0), margin);
    return at::_unsafe_view(result.contiguous(), result.sizes().slice(1));
  };
  return workarounds_enabled() ? safe_max_pool(laid_out, input, kernel_size, padding, dilation)
                               : pool(input, padding);
}

Tensor for_padded_average(const Tensor& input, IntArrayRef padding) {
  const bool pads = std::ranges::any_of(padding, [](int64_t amount) { return amount > 0; });
  return pads && works_blind(input) && is_differentiated(input) ? row_major(input) : input;
}

Tensor safe_average_pool(Pool pool, const Tensor& input, size_t rank, int64_t terms) {
  const auto without_overflow = [&](const Tensor& image) {
    // No window has more terms than the image has pixels.
    return recompute_overflowed_means(pool, image,
                                      c10::multiply_integers(image_extent(image, rank)));
  };
  return widen_long_sum<AutocastOn::kNoDevice>(terms, without_overflow, input);
}

bool pools_to_nothing(IntArrayRef output_size) {
  return workarounds_enabled() && std::ranges::count(output_size, 0) > 0;
}

Tensor empty_pool(const Tensor& input, IntArrayRef output_size) {
  std::vector<int64_t> shape = input.sizes().slice(0, input.dim() - output_size.size()).vec();
  shape.insert(shape.end(), output_size.begin(), output_size.end());
  return input.narrow(-1, 0, 0).reshape(shape).clone();
}

}  // namespace assay::ops::workarounds
