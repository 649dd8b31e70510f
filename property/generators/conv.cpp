#include "property/generators/windows.hpp"

namespace assay::property {
namespace {

/// A convolution maps the channels of an image to those of its windows, and its
/// transpose maps them back. Channels are counted for one group.
struct Convolution {
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t image_channels;
  std::int64_t window_channels;
  Shape counts;
  Windows windows;
};

constexpr Axis kOne{.min = 1, .max = 1, .cap = 1};

/// The shortcut of a residual network: a 1x1 kernel whose stride divides the image.
Convolution draw_shortcut(Draw& draw, std::size_t rank) {
  const std::int64_t stride = draw.size(2, 3);
  std::vector<Axis> axes = {
      {.min = 2, .max = 3, .cap = 17}, {.min = 2, .cap = 67}, {.min = 1, .cap = 67}};
  axes.insert(axes.end(), rank, {.min = rank == 3 ? 2 : 4, .max = 7, .cap = 67});
  const Shape sizes = draw.shape_of(axes);
  const Shape counts(sizes.begin() + 3, sizes.end());
  Windows windows{.kernel = Integers(rank, 1),
                  .stride = Integers(rank, stride),
                  .padding = Integers(rank, 0),
                  .dilation = Integers(rank, 1),
                  .extent = counts,
                  .leftover = Integers(rank, stride - 1)};
  for (std::int64_t& size : windows.extent) {
    size *= stride;
  }
  return {sizes[0], 1, sizes[1], sizes[2], counts, windows};
}

/// The reference holds every tap of every window, and a transposed image grows with its kernel.
/// Beside a long axis that could take minutes, so the leading dims of the kernel give way.
void keep_affordable(Integers& kernel, std::int64_t elements) {
  constexpr std::int64_t kMostWork = 4'000'000;
  for (std::size_t dim = 0; dim + 1 < kernel.size(); ++dim) {
    const std::int64_t taps = element_count(kernel);
    if (elements * taps * taps > kMostWork) {
      kernel[dim] = 1;
    }
  }
}

Convolution draw_convolution(Draw& draw, std::size_t rank, bool transposed) {
  // The kernels for channels_last treat these two kinds of geometry apart.
  const int rare_percent = draw.in(Regime::layout) ? 25 : 5;
  const bool may_be_rare = !draw.tiny() && !draw.in(Regime::long_) && !draw.aimed();
  if (draw.percent(rare_percent) && may_be_rare) {
    return draw_shortcut(draw, rank);
  }
  const bool sliver = draw.percent(rare_percent) && may_be_rare;
  const bool grouped = draw.percent(45);
  const bool depthwise = draw.percent(40) && grouped;
  const Axis channels{.min = 1, .max = 4, .cap = kLongestImageAxis};
  Axis in = depthwise ? kOne : channels;
  Axis out = draw.percent(60) && depthwise ? kOne : channels;
  in.reduced = depthwise ? Reduced::never : Reduced::always;
  out.reduced = depthwise ? Reduced::never : Reduced::in_backward;
  std::vector<Axis> axes = {
      {.max = 3, .cap = kLongestImageAxis, .reduced = Reduced::in_backward, .batch = true},
      grouped ? Axis{.min = 2, .max = 3, .cap = 67} : kOne,
      transposed ? out : in,
      transposed ? in : out};
  axes.back().apart = true;
  // A depthwise convolution has no long sum going forward, so it gets a long image.
  const Reduced positions = depthwise ? Reduced::always : Reduced::in_backward;
  axes.insert(axes.end(), rank, {.min = 1, .cap = kLongestImageAxis, .reduced = positions});

  const Shape sizes = draw.shape_of(axes);
  const Shape counts(sizes.begin() + 4, sizes.end());
  Integers kernel = draw_kernel(draw, rank);
  if (draw.in(Regime::long_) || (rank == 3 && draw.past_grain())) {
    keep_affordable(kernel, element_count(sizes));
  }
  Windows windows = draw_windows(draw, kernel, counts);
  if (sliver) {
    make_sliver(draw, windows, counts.back());
  }
  return {sizes[0], sizes[1], sizes[2], sizes[3], counts, windows};
}

Arguments arguments(Draw& draw, const Convolution& conv, const Shape& sample,
                    std::int64_t out_channels) {
  const Shape input = maybe_batched(draw, conv.batch, sample);
  const Shape weight =
      joined({conv.groups * conv.window_channels, conv.image_channels}, conv.windows.kernel);
  return {{"input", draw.tensor(input)},
          {"weight", draw.tensor(weight)},
          {"bias", draw.maybe(draw.tensor({out_channels}))},
          {"stride", per_dim(conv.windows.stride)},
          {"padding", per_dim(conv.windows.padding)},
          {"dilation", per_dim(conv.windows.dilation)},
          {"groups", conv.groups}};
}

Arguments convolution(Draw& draw) {
  const std::size_t rank = window_rank(draw);
  const Convolution conv = draw_convolution(draw, rank, /*transposed=*/false);
  const Shape sample = joined({conv.groups * conv.image_channels}, conv.windows.extent);
  return arguments(draw, conv, sample, conv.groups * conv.window_channels);
}

Arguments transposed_convolution(Draw& draw) {
  const std::size_t rank = window_rank(draw);
  const Convolution conv = draw_convolution(draw, rank, /*transposed=*/true);
  Integers output_padding = conv.windows.leftover;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    // It may reach the stride, if it stays below the dilation.
    const std::int64_t below_dilation = draw.integer(0, conv.windows.dilation[dim] - 1);
    output_padding[dim] = std::max(output_padding[dim], below_dilation);
  }
  const Shape sample = joined({conv.groups * conv.window_channels}, conv.counts);
  Arguments args = arguments(draw, conv, sample, conv.groups * conv.image_channels);
  args.emplace("output_padding", per_dim(output_padding));
  return args;
}

}  // namespace

Generators conv_generators() {
  return {{"convolution", convolution}, {"transposed_convolution", transposed_convolution}};
}

}  // namespace assay::property
