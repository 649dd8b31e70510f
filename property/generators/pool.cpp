#include <algorithm>

#include "property/generators/windows.hpp"

namespace assay::property {
namespace {

constexpr Axis kBatch{.max = 3, .batch = true};
constexpr Axis kChannels{.min = 1, .max = 4};

struct Pooled {
  Shape input;
  Windows windows;
};

/// Makes the one window of a dim step over the whole image.
void straddle(Draw& draw, Windows& windows) {
  const std::int64_t dim = draw.integer(0, std::ssize(windows.kernel) - 1);
  windows.kernel[dim] = 2;
  windows.padding[dim] = 1;
  windows.extent[dim] = draw.integer(1, 2);
  windows.dilation[dim] = windows.extent[dim] + 1;
}

Pooled draw_pooled(Draw& draw, std::size_t rank, const WindowRules& rules) {
  if (draw.backward() && piles_windows(draw)) {
    const Windows windows = piled_windows(draw, rank);
    return {joined({1, 1}, windows.extent), windows};
  }
  std::vector<Axis> axes = {kBatch, kChannels};
  axes.insert(axes.end(), rank, {.min = 1});
  const bool long_kernel = draw.in(Regime::long_);
  if (long_kernel) {
    axes.push_back({.min = 1, .reduced = Reduced::always});
  }
  const Shape sizes = draw.shape_of(axes);
  const Shape counts(sizes.begin() + 2, sizes.begin() + 2 + static_cast<std::int64_t>(rank));
  Integers kernel = draw_kernel(draw, rank);
  if (long_kernel) {
    kernel.assign(rank, 1);
    kernel[draw.integer(0, std::ssize(kernel) - 1)] = sizes.back();
  }
  Windows windows = draw_windows(draw, kernel, counts, rules);
  if (draw.percent(5) && rules.dilates && !long_kernel) {
    straddle(draw, windows);
  }
  // Unlike the others, the average of a volume takes no kernel that only the padding makes fit.
  for (std::size_t dim = 0; rank == 3 && !rules.dilates && dim < rank; ++dim) {
    windows.extent[dim] = std::max(windows.extent[dim], kernel[dim]);
  }
  return {maybe_batched(draw, sizes[0], joined({sizes[1]}, windows.extent)), windows};
}

enum class Pool : std::uint8_t { max, mean };

Generator fixed_pool(Pool pool) {
  return [=](Draw& draw) {
    const WindowRules rules{
        .dilates = pool == Pool::max, .pads_half_kernel = true, .ceil_mode = draw.flag()};
    const auto [input, windows] = draw_pooled(draw, window_rank(draw), rules);
    Arguments args = {{"input", draw.tensor(input)},
                      {"kernel_size", per_dim(windows.kernel)},
                      {"stride", per_dim(windows.stride)},
                      {"padding", per_dim(windows.padding)},
                      {"ceil_mode", std::int64_t{rules.ceil_mode ? 1 : 0}}};
    if (rules.dilates) {
      args.emplace("dilation", per_dim(windows.dilation));
    }
    return with_scalars(draw, std::move(args));
  };
}

Arguments adaptive_pool(Draw& draw) {
  // The main sizes are those of the larger side. Growing an image makes the gradient a long sum.
  const bool grows = draw.percent(30) && (draw.backward() || draw.in(Regime::ordinary));
  const Axis side{.min = grows ? 0 : 1, .max = 9, .reduced = Reduced::always};
  std::vector<Axis> axes = {kBatch, kChannels};
  axes.insert(axes.end(), std::max(draw.op().find_param("output_size")->fixed_length, 1), side);
  const Shape sizes = draw.shape_of(axes);
  const bool global = draw.percent(20);
  const Shape large(sizes.begin() + 2, sizes.end());
  Shape small(large.size());
  std::ranges::generate(small, [&] { return draw.size(1, global ? 1 : 5); });
  const Shape input = maybe_batched(draw, sizes[0], joined({sizes[1]}, grows ? small : large));
  return {{"input", draw.tensor(input)}, {"output_size", per_dim(grows ? large : small)}};
}

}  // namespace

Generators pool_generators() {
  return {{"max_pool", fixed_pool(Pool::max)},
          {"mean_pool", fixed_pool(Pool::mean)},
          {"adaptive_pool", adaptive_pool}};
}

}  // namespace assay::property
