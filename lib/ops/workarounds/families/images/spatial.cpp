#include "ops/workarounds/families/images/spatial.hpp"

#include <cmath>

#include "ops/workarounds/mechanisms/recompute.hpp"

namespace assay::ops::workarounds {
namespace {

/// From here on a grid value is out of a bicubic stencil's reach, even of a single pixel.
constexpr double kFarOutside = 8;
constexpr double kReflectionPeriod = 4;

/// A copy of `blocks`, permuted and given the shape of `input` with a new image.
Tensor reassembled(const Tensor& input, IntArrayRef blocks, IntArrayRef order, IntArrayRef image) {
  std::vector<int64_t> shape = input.sizes().slice(0, input.dim() - 3).vec();
  std::vector<int64_t> split = {c10::multiply_integers(shape)};
  split.insert(split.end(), blocks.begin(), blocks.end());
  shape.insert(shape.end(), image.begin(), image.end());
  return input.reshape(split).permute(order).clone(at::MemoryFormat::Contiguous).view(shape);
}

/// Whether floor(i * from / to) survives `Real` for every i. The gradient on CUDA goes the other
/// way, by ceil(i * to / from).
template <class Real>
bool scales_exactly(int64_t from, int64_t to) {
  const Real forward = static_cast<Real>(from) / static_cast<Real>(to);
  const Real backward = static_cast<Real>(to) / static_cast<Real>(from);
  for (int64_t i = 0; i < to; ++i) {
    if (static_cast<int64_t>(static_cast<Real>(i) * forward) != i * from / to) {
      return false;
    }
  }
  for (int64_t i = 0; i < from; ++i) {
    const auto first_reader = static_cast<int64_t>(std::ceil(static_cast<Real>(i) * backward));
    if (first_reader != ((i * to) + from - 1) / from) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool shuffles_by_permuting(const Tensor& input) {
  return workarounds_enabled() && (input.numel() == 0 || input.dim() == 5);
}

Tensor permuting_pixel_shuffle(const Tensor& input, int64_t factor) {
  const int64_t channels = input.size(-3) / (factor * factor);
  const int64_t height = input.size(-2);
  const int64_t width = input.size(-1);
  return reassembled(input, {channels, factor, factor, height, width}, {0, 1, 4, 2, 5, 3},
                     {channels, height * factor, width * factor});
}

Tensor permuting_pixel_unshuffle(const Tensor& input, int64_t factor) {
  const int64_t channels = input.size(-3);
  const int64_t rows = input.size(-2) / factor;
  const int64_t columns = input.size(-1) / factor;
  return reassembled(input, {channels, rows, factor, columns, factor}, {0, 1, 3, 5, 2, 4},
                     {channels * factor * factor, rows, columns});
}

Tensor bounded_grid(const Tensor& grid, bool reflects) {
  if (!workarounds_enabled() || (may_inspect(grid) && magnitudes_within(grid, 0, kFarOutside))) {
    return grid;
  }
  const Tensor near =
      reflects ? grid.fmod(kReflectionPeriod) : grid.clamp(-kFarOutside, kFarOutside);
  return near.nan_to_num(-1);
}

Tensor blend_pixels(c10::function_ref<Tensor(const Tensor& image)> blend, const Tensor& image) {
  // The magnitudes of a cubic's weights add up to less than this.
  constexpr double kHeadroom = 4;
  const auto share_of = [&](double infinity) {
    const Tensor weight = blend((image == infinity).to(image.scalar_type()));
    return at::where(weight == 0, 0, weight * infinity);
  };
  const auto careful = [&] {
    const Tensor finite_share = blend(image.masked_fill(image.isinf(), 0) / kHeadroom) * kHeadroom;
    return finite_share + share_of(kInfinity) + share_of(-kInfinity);
  };
  return recompute_non_finite([&] { return blend(image); }, careful);
}

bool rounding_moves_nearest(const Tensor& input, IntArrayRef output_size) {
  if (!workarounds_enabled() || input.numel() == 0) {
    return false;
  }
  for (int64_t i = 0; i < std::ssize(output_size); ++i) {
    const int64_t size = input.size(i + 2);
    if (!scales_exactly<float>(size, output_size[i]) ||
        !scales_exactly<double>(size, output_size[i])) {
      return true;
    }
  }
  return false;
}

Tensor exact_nearest(const Tensor& input, IntArrayRef output_size) {
  Tensor result = input;
  for (int64_t i = 0; i < std::ssize(output_size); ++i) {
    const Tensor outputs = at::arange(output_size[i], input.options().dtype(at::kLong));
    result =
        result.index_select(i + 2, at::div(outputs * input.size(i + 2), output_size[i], "floor"));
  }
  return result;
}

}  // namespace assay::ops::workarounds
