#include <cmath>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// An integer destination takes only integers.
Arguments update(Draw& draw) {
  Arguments args = promoting()(draw);
  auto& other = std::get<Operand>(args.at("other"));
  if (!is_float(draw.dtype()) && is_float(other.dtype)) {
    other = draw.tensor(other.shape, reals(), draw.one_of({DType::i32, DType::i64}));
  }
  return args;
}

Arguments fill(Draw& draw) {
  Arguments args = elementwise()(draw);
  auto& value = std::get<double>(args.at("value"));
  // A finite value must be in the dtype's range.
  const double largest = info(draw.dtype()).largest;
  if (std::isfinite(value) && std::abs(value) > largest) {
    value = std::copysign(largest, value);
  }
  return args;
}

/// Casts are half of what a copy is for.
Arguments copy(Draw& draw) {
  Arguments args = promoting()(draw);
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

void add_inplace_family(Registry& ops) {
  for (const char* name : {"add_", "sub_", "mul_", "div_"}) {
    ops.add(name, kExtreme | kScalar | kLongBackward, update);
  }
  ops.add("add_scalar_", kExtreme | kScalar, elementwise());
  ops.add("mul_scalar_", kExtreme | kScalar, elementwise());
  ops.add("div_scalar_", kExtreme | kScalar, elementwise({{"scalar", non_zero()}}));
  ops.add("zero_", kUniversal, elementwise());
  ops.add("fill_", kExtreme | kScalar, fill);
  ops.add("copy_", kExtreme | kScalar | kLongBackward, copy);
}

}  // namespace assay::property
