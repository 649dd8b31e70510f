#include "property/generators/windows.hpp"

namespace assay::property {

namespace {

/// An aim at exact sizes needs an image that has as many pixels as windows.
bool keeps_sizes(const Draw& draw) {
  return draw.aim().plain &&
         (draw.aims_at(Aim::Kind::length) || draw.aims_at(Aim::Kind::equal_dims));
}

}  // namespace

Integers draw_kernel(Draw& draw, std::size_t rank) {
  if (keeps_sizes(draw)) {
    return Integers(rank, 3);
  }
  const bool square = draw.percent(40);
  const std::int64_t largest = rank == 3 ? 3 : 4;
  const std::int64_t side = draw.percent(60) ? draw.size(2, largest + 1) : 1;
  Integers kernel;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    const std::int64_t own = draw.size(1, largest);
    kernel.push_back(square ? side : own);
  }
  return kernel;
}

Windows draw_windows(Draw& draw, const Integers& kernel, const Shape& counts,
                     const WindowRules& rules) {
  if (keeps_sizes(draw)) {
    const Integers ones(kernel.size(), 1);
    return {kernel, ones, ones, ones, counts, Integers(kernel.size(), 0)};
  }
  // Each setting is left at its default in all dims at once, because that selects a path.
  const bool strided = draw.percent(60);
  const bool padded = draw.percent(60);
  const bool dilated = rules.dilates && draw.percent(40);
  const std::int64_t largest_step = kernel.size() == 3 ? 2 : 3;
  Windows windows{.kernel = kernel};
  for (std::size_t dim = 0; dim < kernel.size(); ++dim) {
    const std::int64_t stride = draw.size(1, strided ? largest_step : 1);
    const std::int64_t dilation = draw.size(1, dilated ? largest_step : 1);
    const std::int64_t covered = ((counts[dim] - 1) * stride) + ((kernel[dim] - 1) * dilation) + 1;
    const std::int64_t least_leftover = rules.ceil_mode ? std::max(1 - stride, 1 - covered) : 0;
    const std::int64_t leftover = draw.integer(least_leftover, stride - 1);
    const std::int64_t allowed = rules.pads_half_kernel ? kernel[dim] / 2 : 3;
    const std::int64_t most = std::min(allowed, (covered + leftover - 1) / 2);
    const std::int64_t padding = std::min(most, draw.size(0, padded ? 3 : 0));
    windows.stride.push_back(stride);
    windows.dilation.push_back(dilation);
    windows.padding.push_back(padding);
    windows.leftover.push_back(leftover);
    windows.extent.push_back(covered + leftover - (2 * padding));
  }
  return windows;
}

void make_sliver(Draw& draw, Windows& windows, std::int64_t count) {
  const std::int64_t step = draw.integer(2, 3);
  const std::int64_t leftover = draw.integer(0, step - 1);
  const std::int64_t padded = ((count + windows.kernel.back() - 2) * step) + 1 + leftover;
  windows.stride.back() = step;
  windows.dilation.back() = step;
  windows.leftover.back() = leftover;
  windows.padding.back() = (padded - 1) / 2;
  windows.extent.back() = padded - (2 * windows.padding.back());
}

bool piles_windows(Draw& draw) {
  return draw.in(Regime::long_) && draw.dtype() == DType::bf16 && draw.percent(50);
}

Windows piled_windows(Draw& draw, std::size_t rank) {
  const std::int64_t least = std::array{330, 18, 7}.at(rank - 1);
  const std::int64_t side = draw.integer(least, std::array{400, 20, 7}.at(rank - 1));
  return {.kernel = Integers(rank, side),
          .stride = Integers(rank, 1),
          .padding = Integers(rank, 0),
          .dilation = Integers(rank, 1),
          .extent = Shape(rank, (2 * side) - 1),
          .leftover = Integers(rank, 0)};
}

Value per_dim(const Integers& values) {
  return values.size() == 1 ? Value(values.front()) : Value(values);
}

Shape maybe_batched(Draw& draw, std::int64_t batch, const Shape& sample) {
  return draw.percent(30) && batch == 1 ? sample : joined({batch}, sample);
}

}  // namespace assay::property
