#include "property/generators/windows.hpp"

namespace assay::property {
namespace {

constexpr Axis kImages{.max = 3, .batch = true};
constexpr Axis kPlanes{.min = 1, .max = 3};

enum Resize : std::uint8_t { kNearest, kBilinear, kBicubic, kTrilinear };

struct Patches {
  std::int64_t batch;
  std::int64_t channels;
  Shape counts;
  Windows windows;

  [[nodiscard]] Arguments arguments(Operand input) const {
    return {{"input", std::move(input)},
            {"kernel_size", windows.kernel},
            {"dilation", windows.dilation},
            {"padding", windows.padding},
            {"stride", windows.stride}};
  }
};

Patches draw_patches(Draw& draw) {
  if (piles_windows(draw)) {
    const Windows windows = piled_windows(draw, 2);
    return {1, 1, windows.kernel, windows};
  }
  const Axis side{.min = 1, .cap = kLongestImageAxis, .reduced = Reduced::always};
  const auto [batch, channels, rows, columns] = draw.sizes({kImages, kPlanes, side, side});
  const Integers kernel = draw_kernel(draw, 2);
  return {batch, channels, {rows, columns}, draw_windows(draw, kernel, {rows, columns})};
}

Arguments im2col(Draw& draw) {
  const Patches patches = draw_patches(draw);
  const Shape sample = joined({patches.channels}, patches.windows.extent);
  return patches.arguments(draw.tensor(maybe_batched(draw, patches.batch, sample)));
}

Arguments col2im(Draw& draw) {
  const Patches patches = draw_patches(draw);
  const Shape sample = {patches.channels * element_count(patches.windows.kernel),
                        element_count(patches.counts)};
  Arguments args = patches.arguments(draw.tensor(maybe_batched(draw, patches.batch, sample)));
  args.emplace("output_size", patches.windows.extent);
  return args;
}

enum class Blocks : std::uint8_t { in_channels, in_pixels };

Generator shuffle(Blocks blocks) {
  return [=](Draw& draw) -> Arguments {
    Shape shape = draw.shape({.min = 3, .max = 5, .each = {.max = 3}});
    const std::int64_t factor = draw.percent(90) ? draw.size(2, 3) : 1;
    const std::span image = std::span(shape).last(3);
    if (blocks == Blocks::in_channels) {
      image[0] *= factor * factor;
    } else {
      image[1] *= factor;
      image[2] *= factor;
    }
    return {{"input", draw.tensor(shape)}, {"factor", factor}};
  };
}

/// The sizes of an image and of the points at which it is read.
struct Resampling {
  Shape input;
  Shape points;
};

/// The main sizes go to the image or to the points. Many points make the gradient a long sum, and
/// a large image needs exact coordinates.
Resampling draw_resampling(Draw& draw, std::size_t rank, std::int64_t fewest_points,
                           const Axis& channels) {
  const bool many_points = draw.percent(50) && (draw.backward() || !draw.in(Regime::long_));
  std::vector<Axis> axes = {kImages, channels};
  axes.insert(axes.end(), rank,
              {.min = many_points ? fewest_points : 1,
               .max = 7,
               .cap = kLongestImageAxis,
               .reduced = Reduced::always});
  const Shape sizes = draw.shape_of(axes);
  const Shape main(sizes.begin() + 2, sizes.end());
  Shape other;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    const std::int64_t small = draw.size(1, rank == 3 ? 3 : 6);
    other.push_back(draw.aimed() ? std::min<std::int64_t>(main[dim], 64) + small : small);
  }
  return {joined({sizes[0], sizes[1]}, many_points ? other : main), many_points ? main : other};
}

Arguments grid_sample(Draw& draw) {
  const std::int64_t mode = draw.integer(0, 2);
  const std::int64_t rank = draw.percent(35) && mode != kBicubic ? 3 : 2;
  const Axis channels{.max = 3, .cap = kLongestImageAxis, .reduced = Reduced::in_backward};
  const auto [input, points] = draw_resampling(draw, rank, 0, channels);
  const Shape grid = joined(joined({input[0]}, points), {rank});
  const Domain places = draw.one_of({between(-1.25, 1.25), between(-1, 1), reals()});
  return with_scalars(draw, {{"input", draw.tensor(input)},
                             {"grid", draw.tensor(grid, places.kinks({-1, 0, 1}))},
                             {"mode", mode},
                             {"padding_mode", draw.integer(0, 2)}});
}

Arguments interpolate(Draw& draw) {
  const std::int64_t mode = draw.integer(kNearest, kTrilinear);
  const std::int64_t any_rank = draw.integer(1, 3);
  const std::int64_t filter_rank = mode == kTrilinear ? 3 : 2;
  auto [input, output_size] =
      draw_resampling(draw, mode == kNearest ? any_rank : filter_rank, 1, kPlanes);
  // The same size and its double have paths of their own. Other ratios of two large sizes put
  // coordinates on the borders of pixels.
  const std::int64_t dim = draw.integer(0, std::ssize(output_size) - 1);
  const std::int64_t size = input[dim + 2];
  const std::int64_t related = draw.one_of({size, 2 * size, draw.integer(1, 2 * size)});
  if (draw.percent(40) && !draw.in(Regime::long_) && !draw.past_grain()) {
    output_size[dim] = related;
  }
  return with_scalars(
      draw, {{"input", draw.tensor(input)}, {"output_size", output_size}, {"mode", mode}});
}

}  // namespace

Generators spatial_generators() {
  return {{"im2col", im2col},
          {"col2im", col2im},
          {"pixel_shuffle", shuffle(Blocks::in_channels)},
          {"pixel_unshuffle", shuffle(Blocks::in_pixels)},
          {"grid_sample", grid_sample},
          {"interpolate", interpolate}};
}

}  // namespace assay::property
