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
  return args;
}

/// Casts are half of what a copy is for.
Arguments copy(Draw& draw) {
  Arguments args = declared(draw);
  auto& source = std::get<Operand>(args.at("src"));
  if (draw.percent(35)) {
    const auto& dtypes = draw.op().dtypes;
    const DType dtype = dtypes[draw.integer(0, std::ssize(dtypes) - 1)];
    if (is_float(dtype) || !draw.backward()) {
      source = draw.tensor(source.shape, reals(), dtype);
    }
  }
  return args;
}

}  // namespace

Generators inplace_generators() { return {{"update", update}, {"fill", fill}, {"copy", copy}}; }

}  // namespace assay::property
