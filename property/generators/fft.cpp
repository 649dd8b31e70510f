#include <algorithm>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// The shape of the real signal, and the arguments `dims` and `mode`.
std::pair<Shape, Arguments> signal(Draw& draw) {
  const Shape shape =
      draw.shape({.min = 1, .max = 4, .each = {.min = 1, .max = 9, .reduced = Reduced::always}});
  const std::int64_t rank = std::ssize(shape);
  const Integers dims =
      draw.percent(60) ? some_dims(draw, rank, draw.integer(1, std::min<std::int64_t>(rank, 3)))
                       : Integers{-1};
  return {shape, {{"dims", dims}, {"mode", draw.integer(0, 2)}}};
}

Arguments complex_signal(Draw& draw) {
  auto [shape, args] = signal(draw);
  args["t"] = draw.tensor(joined(shape, {2}));
  return with_scalars(draw, std::move(args));
}

Arguments real_signal(Draw& draw) {
  auto [shape, args] = signal(draw);
  args["t"] = draw.tensor(shape);
  return args;
}

Arguments half_spectrum(Draw& draw) {
  auto [shape, args] = signal(draw);
  const std::int64_t dim = std::get<Integers>(args["dims"]).back();
  std::int64_t& size = shape[dim < 0 ? dim + std::ssize(shape) : dim];
  args["n"] = size;
  size = (size / 2) + 1;
  args["t"] = draw.tensor(joined(shape, {2}));
  return args;
}

}  // namespace

Generators fft_generators() {
  return {{"complex_signal", complex_signal},
          {"real_signal", real_signal},
          {"half_spectrum", half_spectrum}};
}

}  // namespace assay::property
