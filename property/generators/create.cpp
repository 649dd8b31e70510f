#include <cmath>
#include <limits>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

std::int64_t dtype_code(const Draw& draw) { return static_cast<std::int64_t>(draw.dtype()); }

Arguments shaped(Draw& draw) { return {{"shape", draw.shape()}, {"dtype", dtype_code(draw)}}; }

Arguments full(Draw& draw) {
  Arguments args = shaped(draw);
  // An op without tensors has no special regime.
  const bool special = is_float(draw.dtype()) && draw.percent(15);
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  args["value"] = special ? draw.one_of({kNaN, kInfinity, -kInfinity, -0.0}) : fill_value(draw);
  return args;
}

Arguments full_like(Draw& draw) {
  return {{"t", draw.tensor(draw.shape())}, {"value", fill_value(draw)}};
}

Arguments from_memory(Draw& draw) {
  const Shape shape = draw.shape();
  return {{"data", draw.tensor(shape)}, {"shape", shape}, {"dtype", dtype_code(draw)}};
}

std::int64_t point_count(Draw& draw) {
  return draw.shape_of({{.max = 14, .reduced = Reduced::always}}).front();
}

/// The two ends of a range. Mirrored ones cancel in the middle, and their span may overflow.
std::pair<double, double> ends(Draw& draw) {
  const auto held = [&] {
    const double value = fill_value(draw, reals().strict());
    return is_float(draw.dtype()) ? value : std::trunc(value) + 0.0;
  };
  const double start = held();
  const double end = held();
  return {start, draw.percent(25) ? 0.0 - start : end};
}

Arguments linspace(Draw& draw) {
  const std::int64_t steps = point_count(draw);
  const auto [start, end] = ends(draw);
  return {{"start", start}, {"end", end}, {"steps", steps}, {"dtype", dtype_code(draw)}};
}

Arguments arange(Draw& draw) {
  const auto count = static_cast<double>(point_count(draw));
  const bool floating = is_float(draw.dtype());
  auto [start, end] = ends(draw);
  // The step either divides the span between the ends, or is a round one that sets the end.
  const double parts = std::max(count, 1.0);
  double step = (end / 2 / parts) - (start / 2 / parts);
  step = floating ? step * 2 : std::trunc(step * 2);
  if (draw.flag() || count == 0 || !std::isnormal(step)) {
    step = floating ? draw.one_of({1.0, 0.1, 0.25, 0.3, 3.0, -1.0, -0.7})
                    : draw.one_of({1.0, 2.0, 7.0, -1.0, -3.0});
    const double shortfall = count == 0 ? 0 : draw.one_of({0.0, 0.5});
    end = start + (step * (count - shortfall));
  }
  return {{"start", start}, {"end", end}, {"step", step}, {"dtype", dtype_code(draw)}};
}

Arguments eye(Draw& draw) {
  return {{"n", draw.shape_of({{.cap = 193, .aimed_cap = kCostlyAxis}}).front()},
          {"dtype", dtype_code(draw)}};
}

Arguments one_hot(Draw& draw) {
  std::vector<Axis> axes(draw.rank(0, 3));
  axes.push_back({.min = 1, .max = 8, .cap = 67});
  Shape shape = draw.shape_of(axes);
  const std::int64_t classes = shape.back();
  shape.pop_back();
  const bool inferred = element_count(shape) > 0 && draw.percent(35);
  return {{"t", draw.indices(shape, classes)}, {"num_classes", inferred ? -1 : classes}};
}

Arguments meshgrid(Draw& draw) {
  Operands tensors;
  const Ranks ranks = {.min = 1, .max = 4, .each = {.reduced = Reduced::in_backward}};
  for (const std::int64_t size : draw.shape(ranks)) {
    tensors.push_back(draw.tensor(size == 1 && draw.flag() ? Shape{} : Shape{size}));
  }
  return {{"tensors", tensors}};
}

}  // namespace

Generators create_generators() {
  return {{"shaped", shaped},       {"full", full},       {"from_memory", from_memory},
          {"linspace", linspace},   {"arange", arange},   {"eye", eye},
          {"full_like", full_like}, {"one_hot", one_hot}, {"meshgrid", meshgrid}};
}

}  // namespace assay::property
