#include "ops/workarounds/families/images/spatial.hpp"

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/images/windows.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops {
namespace {

enum Interpolation : int64_t { kNearest, kBilinear, kBicubic, kTrilinear };
enum Sampling : int64_t { kLinearSample, kNearestSample, kCubicSample };
enum GridPadding : int64_t { kZeros, kBorder, kReflection };

void check_patches(IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
                   IntArrayRef stride) {
  check_positive(kernel_size, "kernel_size");
  check_positive(dilation, "dilation");
  check_padding(padding, "padding");
  check_positive(stride, "stride");
}

Tensor upsample_nearest(const Tensor& input, IntArrayRef output_size) {
  if (workarounds::rounding_moves_nearest(input, output_size)) {
    return workarounds::exact_nearest(input, output_size);
  }
  switch (output_size.size()) {
    case 1:
      return at::upsample_nearest1d(input, output_size);
    case 2:
      return at::upsample_nearest2d(input, output_size);
    default:
      return at::upsample_nearest3d(input, output_size);
  }
}

Tensor upsample(const Tensor& input, IntArrayRef output_size, int64_t mode, bool align_corners) {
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

}  // namespace

Tensor im2col(const Tensor& input, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  check_rank(input, 3, 4, "input");
  check_patches(kernel_size, dilation, padding, stride);
  const auto unfold = [&](const Tensor& image) {
    return at::im2col(image, kernel_size, dilation, padding, stride);
  };
  return workarounds::widen_long_gradient(workarounds::saturating_product(kernel_size), unfold,
                                          input);
}

Tensor col2im(const Tensor& input, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  check_rank(input, 2, 3, "input");
  check_positive(output_size, "output_size");
  check_patches(kernel_size, dilation, padding, stride);
  const auto fold = [&](const Tensor& patches) {
    return at::col2im(patches, output_size, kernel_size, dilation, padding, stride);
  };
  return workarounds::widen_long_sum<workarounds::AutocastOn::kNoDevice>(
      workarounds::saturating_product(kernel_size), fold, input);
}

Tensor pixel_shuffle(const Tensor& input, int64_t factor) {
  check_min_rank(input, 3, "input");
  check_positive(factor, "factor");
  require(input.size(-3) % (factor * factor) == 0,
          "expected the channels of input to be a multiple of ", factor * factor, " but received ",
          input.size(-3));
  if (workarounds::shuffles_by_permuting(input)) {
    return workarounds::permuting_pixel_shuffle(input, factor);
  }
  return at::pixel_shuffle(input, factor);
}

Tensor pixel_unshuffle(const Tensor& input, int64_t factor) {
  check_min_rank(input, 3, "input");
  check_positive(factor, "factor");
  require(input.size(-2) % factor == 0 && input.size(-1) % factor == 0,
          "expected the height and width of input to be multiples of ", factor, " but received ",
          input.sizes());
  if (workarounds::shuffles_by_permuting(input)) {
    return workarounds::permuting_pixel_unshuffle(input, factor);
  }
  return at::pixel_unshuffle(input, factor);
}

Tensor grid_sample(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding_mode,
                   bool align_corners) {
  check_between(mode, kLinearSample, kCubicSample, "mode");
  check_between(padding_mode, kZeros, kReflection, "padding_mode");
  check_rank(input, 4, 5, "input");
  check_rank(grid, input.dim(), input.dim(), "grid");
  check_same_float(grid, input, "grid");
  const auto sample = [&](const Tensor& image, const Tensor& points) {
    const Tensor bounded = workarounds::bounded_grid(points, padding_mode == kReflection);
    const auto read = [&](const Tensor& pixels) {
      return at::grid_sampler(pixels, bounded, mode, padding_mode, align_corners);
    };
    return mode == kNearestSample ? read(image) : workarounds::blend_pixels(read, image);
  };
  // All the points may read one pixel.
  const int64_t terms = workarounds::is_differentiated(input)
                            ? workarounds::saturating_product(grid.sizes().slice(1, grid.dim() - 2))
                            : 1;
  return workarounds::widen_long_sum<workarounds::AutocastOn::kEveryDevice>(terms, sample, input,
                                                                            grid);
}

Tensor interpolate(const Tensor& input, IntArrayRef output_size, int64_t mode, bool align_corners) {
  check_between(mode, kNearest, kTrilinear, "mode");
  const int64_t linear_rank = mode == kTrilinear ? 5 : 4;
  check_rank(input, mode == kNearest ? 3 : linear_rank, mode == kNearest ? 5 : linear_rank,
             "input");
  require(std::ssize(output_size) == input.dim() - 2, "expected output_size to have ",
          input.dim() - 2, " entries but received ", output_size);
  check_positive(output_size, "output_size");
  check_positive(input.sizes().slice(1), "the image size of input");
  const auto resize = [&](const Tensor& image) {
    return upsample(image, output_size, mode, align_corners);
  };
  if (mode == kNearest) {
    return workarounds::widen_long_gradient(workarounds::readers_of_a_pixel(input, output_size),
                                            resize, input);
  }
  const int64_t taps = mode == kBicubic ? 4 : 2;
  const int64_t terms = workarounds::is_differentiated(input)
                            ? workarounds::readers_of_a_pixel(input, output_size, taps)
                            : 1;
  const auto blend = [&](const Tensor& image) { return workarounds::blend_pixels(resize, image); };
  return workarounds::widen_long_sum(terms, blend, input);
}

}  // namespace assay::ops
