#include "ops/workarounds/families/images/pool.hpp"

#include <algorithm>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/images/windows.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops {
namespace {

void check_window(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding) {
  const int64_t batched_rank = std::ssize(kernel_size) + 2;
  check_rank(input, batched_rank - 1, batched_rank, "input");
  check_positive(kernel_size, "kernel_size");
  check_positive(stride, "stride");
  check_padding(padding, "padding");
}

void check_adaptive(const Tensor& input, IntArrayRef output_size) {
  const int64_t sample_rank = std::ssize(output_size) + 1;
  check_rank(input, sample_rank, sample_rank + 1, "input");
  check_positive(input.sizes().slice(input.dim() - sample_rank), "the image size of input");
  check_between(output_size, 0, kLargestExtent, "output_size");
}

Tensor average(workarounds::Pool pool, const Tensor& input, IntArrayRef kernel_size,
               IntArrayRef padding) {
  return workarounds::safe_average_pool(pool, workarounds::for_padded_average(input, padding),
                                        kernel_size.size(),
                                        workarounds::saturating_product(kernel_size));
}

using AdaptivePool = Tensor (*)(const Tensor&, IntArrayRef);

Tensor adaptive_average(AdaptivePool pool, const Tensor& input, IntArrayRef output_size) {
  check_adaptive(input, output_size);
  if (workarounds::pools_to_nothing(output_size)) {
    return workarounds::empty_pool(input, output_size);
  }
  const IntArrayRef extent = workarounds::image_extent(input, output_size.size());
  int64_t window = 1;
  // A single mean is a reduction in libtorch, whose sum does not drift.
  if (workarounds::saturating_product(output_size) > 1) {
    for (size_t i = 0; i < extent.size(); ++i) {
      window *= std::max<int64_t>(extent[i] / output_size[i], 1);
    }
  }
  return workarounds::safe_average_pool(
      [&](const Tensor& image) { return pool(image, output_size); }, input, output_size.size(),
      std::max(window, workarounds::readers_of_a_pixel(input, output_size)));
}

}  // namespace

Tensor max_pool1d(const Tensor& input, int64_t kernel_size, int64_t stride, int64_t padding,
                  int64_t dilation, bool ceil_mode) {
  check_window(input, kernel_size, stride, padding);
  check_positive(dilation, "dilation");
  const auto pool = [&](const Tensor& image, IntArrayRef margin) {
    return at::max_pool1d(image, kernel_size, stride, margin, dilation, ceil_mode);
  };
  return workarounds::safe_max_pool(pool, input, kernel_size, padding, dilation);
}

Tensor avg_pool1d(const Tensor& input, int64_t kernel_size, int64_t stride, int64_t padding,
                  bool ceil_mode, bool count_include_pad) {
  check_window(input, kernel_size, stride, padding);
  const auto pool = [&](const Tensor& image) {
    return at::avg_pool1d(image, kernel_size, stride, padding, ceil_mode, count_include_pad);
  };
  return average(pool, input, kernel_size, padding);
}

Tensor max_pool2d(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_window(input, kernel_size, stride, padding);
  check_positive(dilation, "dilation");
  const auto pool = [&](const Tensor& image, IntArrayRef margin) {
    return at::max_pool2d(image, kernel_size, stride, margin, dilation, ceil_mode);
  };
  return workarounds::safe_max_pool(pool, input, kernel_size, padding, dilation);
}

Tensor avg_pool2d(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad) {
  check_window(input, kernel_size, stride, padding);
  const auto pool = [&](const Tensor& image) {
    return at::avg_pool2d(image, kernel_size, stride, padding, ceil_mode, count_include_pad);
  };
  return average(pool, input, kernel_size, padding);
}

Tensor max_pool3d(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_window(input, kernel_size, stride, padding);
  check_positive(dilation, "dilation");
  const auto pool = [&](const Tensor& volume, IntArrayRef margin) {
    return at::max_pool3d(volume, kernel_size, stride, margin, dilation, ceil_mode);
  };
  return workarounds::safe_volume_max_pool(pool, input, kernel_size, padding, dilation);
}

Tensor avg_pool3d(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad) {
  check_window(input, kernel_size, stride, padding);
  const auto pool = [&](const Tensor& image) {
    return at::avg_pool3d(image, kernel_size, stride, padding, ceil_mode, count_include_pad);
  };
  return average(pool, input, kernel_size, padding);
}

Tensor adaptive_avg_pool1d(const Tensor& input, int64_t output_size) {
  return adaptive_average(at::adaptive_avg_pool1d, input, output_size);
}

Tensor adaptive_avg_pool2d(const Tensor& input, IntArrayRef output_size) {
  return adaptive_average(at::adaptive_avg_pool2d, input, output_size);
}

Tensor adaptive_avg_pool3d(const Tensor& input, IntArrayRef output_size) {
  return adaptive_average(at::adaptive_avg_pool3d, input, output_size);
}

Tensor adaptive_max_pool2d(const Tensor& input, IntArrayRef output_size) {
  check_adaptive(input, output_size);
  if (workarounds::pools_to_nothing(output_size)) {
    return workarounds::empty_pool(input, output_size);
  }
  const auto pool = [&](const Tensor& image) {
    return std::get<0>(at::adaptive_max_pool2d(image, output_size));
  };
  return workarounds::widen_long_gradient(workarounds::readers_of_a_pixel(input, output_size), pool,
                                          input);
}

}  // namespace assay::ops
