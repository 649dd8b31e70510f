#include <algorithm>
#include <cmath>

#include "property/draw/declared.hpp"

namespace assay::property {
namespace {

/// An integer destination takes only integers.
Arguments update(Draw& draw) {
  Arguments args = declared(draw);
  auto& other = std::get<Operand>(args.at("other"));
  if (!is_float(draw.dtype()) && is_float(other.dtype)) {
    other = draw.tensor(other.shape, reals(), draw.one_of({DType::i32, DType::i64}));
  }
  return args;
}

Arguments fill(Draw& draw) {
  Arguments args = declared(draw);
  auto& value = std::get<double>(args.at("value"));
  // A finite value must be in the dtype's range.
  const double largest = info(draw.dtype()).largest;
  value = std::isfinite(value) ? std::clamp(value, -largest, largest) : value;
  if (!is_common(draw.dtype())) {
    value = fill_value(draw);
  }
  return args;
}

/// Casts are half of what a copy is for.
Arguments copy(Draw& draw) {
  Arguments args = declared(draw);
  auto& source = std::get<Operand>(args.at("src"));
  if (draw.percent(35)) {
    const DType dtype = kAllDTypes.at(draw.integer(
        0, std::ssize(draw.backward() ? std::span<const DType>(kCommonDTypes) : kAllDTypes) - 1));
    if (!draw.backward() || (is_float(dtype) && draw.mixes_with(dtype))) {
      source = draw.tensor(source.shape, reals(), dtype);
    }
  }
  return args;
}

Arguments pointwise_into(Draw& draw) {
  const Shape shape = draw.shape();
  const std::vector<Shape> shapes = broadcast_shapes(draw, shape, 2);
  return {{"a", draw.tensor(shapes[0])},
          {"b", draw.tensor(shapes[1])},
          {"out", draw.tensor(shape, reals().calm())}};
}

Arguments product_into(Draw& draw) {
  const auto [rows, inner, columns] =
      draw.sizes({{}, {.reduced = Reduced::always}, {.apart = true}});
  return {{"a", draw.tensor({rows, inner})},
          {"b", draw.tensor({inner, columns})},
          {"out", draw.tensor({rows, columns}, reals().calm())}};
}

}  // namespace

Generators inplace_generators() {
  return {{"update", update},
          {"fill", fill},
          {"copy", copy},
          {"pointwise_into", pointwise_into},
          {"product_into", product_into}};
}

}  // namespace assay::property
