#include "ops/checks.hpp"
#include "ops/declarations.hpp"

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
  check_rank(input, 3, 4, "input");
  check_between(output_size, 0, kLargestExtent, "output_size");
}

}  // namespace

Tensor max_pool1d(const Tensor& input, int64_t kernel_size, int64_t stride, int64_t padding,
                  int64_t dilation, bool ceil_mode) {
  check_window(input, kernel_size, stride, padding);
  check_positive(dilation, "dilation");
  return at::max_pool1d(input, kernel_size, stride, padding, dilation, ceil_mode);
}

Tensor avg_pool1d(const Tensor& input, int64_t kernel_size, int64_t stride, int64_t padding,
                  bool ceil_mode, bool count_include_pad) {
  check_window(input, kernel_size, stride, padding);
  return at::avg_pool1d(input, kernel_size, stride, padding, ceil_mode, count_include_pad);
}

Tensor max_pool2d(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_window(input, kernel_size, stride, padding);
  check_positive(dilation, "dilation");
  return at::max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode);
}

Tensor avg_pool2d(const Tensor& input, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad) {
  check_window(input, kernel_size, stride, padding);
  return at::avg_pool2d(input, kernel_size, stride, padding, ceil_mode, count_include_pad);
}

Tensor adaptive_avg_pool2d(const Tensor& input, IntArrayRef output_size) {
  check_adaptive(input, output_size);
  return at::adaptive_avg_pool2d(input, output_size);
}

Tensor adaptive_max_pool2d(const Tensor& input, IntArrayRef output_size) {
  check_adaptive(input, output_size);
  return std::get<0>(at::adaptive_max_pool2d(input, output_size));
}

}  // namespace assay::ops
