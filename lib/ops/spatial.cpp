#include "ops/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

enum Interpolation : int64_t { kNearest, kBilinear, kBicubic, kTrilinear };

void check_patches(IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
                   IntArrayRef stride) {
  check_positive(kernel_size, "kernel_size");
  check_positive(dilation, "dilation");
  check_padding(padding, "padding");
  check_positive(stride, "stride");
}

Tensor upsample_nearest(const Tensor& input, IntArrayRef output_size) {
  switch (output_size.size()) {
    case 1:
      return at::upsample_nearest1d(input, output_size);
    case 2:
      return at::upsample_nearest2d(input, output_size);
    default:
      return at::upsample_nearest3d(input, output_size);
  }
}

}  // namespace

Tensor im2col(const Tensor& input, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  check_rank(input, 3, 4, "input");
  check_patches(kernel_size, dilation, padding, stride);
  return at::im2col(input, kernel_size, dilation, padding, stride);
}

Tensor col2im(const Tensor& input, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  check_rank(input, 2, 3, "input");
  check_positive(output_size, "output_size");
  check_patches(kernel_size, dilation, padding, stride);
  return at::col2im(input, output_size, kernel_size, dilation, padding, stride);
}

Tensor pixel_shuffle(const Tensor& input, int64_t factor) {
  check_min_rank(input, 3, "input");
  check_positive(factor, "factor");
  return at::pixel_shuffle(input, factor);
}

Tensor pixel_unshuffle(const Tensor& input, int64_t factor) {
  check_min_rank(input, 3, "input");
  check_positive(factor, "factor");
  return at::pixel_unshuffle(input, factor);
}

Tensor grid_sample(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding_mode,
                   bool align_corners) {
  check_between(mode, 0, 2, "mode");
  check_between(padding_mode, 0, 2, "padding_mode");
  check_rank(input, 4, 5, "input");
  check_rank(grid, input.dim(), input.dim(), "grid");
  check_same_float(grid, input, "grid");
  return at::grid_sampler(input, grid, mode, padding_mode, align_corners);
}

Tensor interpolate(const Tensor& input, IntArrayRef output_size, int64_t mode, bool align_corners) {
  check_between(mode, kNearest, kTrilinear, "mode");
  const int64_t linear_rank = mode == kTrilinear ? 5 : 4;
  check_rank(input, mode == kNearest ? 3 : linear_rank, mode == kNearest ? 5 : linear_rank,
             "input");
  require(std::ssize(output_size) == input.dim() - 2, "expected output_size to have ",
          input.dim() - 2, " entries but received ", output_size);
  check_positive(output_size, "output_size");
  switch (mode) {
    case kNearest:
      return upsample_nearest(input, output_size);
    case kBilinear:
      return at::upsample_bilinear2d(input, output_size, align_corners);
    case kBicubic:
      return at::upsample_bicubic2d(input, output_size, align_corners);
    default:
      return at::upsample_trilinear3d(input, output_size, align_corners);
  }
}

}  // namespace assay::ops
