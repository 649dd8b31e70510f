#include <cmath>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

constexpr Traits kWithTensor = kExtreme | kScalar | kLongBackward;
constexpr Traits kWithScalar = kExtreme | kScalar;

/// Makes `dividend` huge and `divisor` small, so that their quotient is out of range or nearly so.
void make_quotient_huge(Draw& draw, Operand& dividend, Value& divisor) {
  const auto scale = [](Operand& operand, double factor) {
    for (std::int64_t index = 0; is_float(operand.dtype) && index < operand.size(); ++index) {
      int exponent = 0;
      operand.set(index, std::frexp(operand.real(index), &exponent) * factor);
    }
  };
  const double large = draw.one_of({1.0, 0.5, 0x1p-10}) * info(dividend.dtype).largest;
  const double small = draw.one_of({0.25, 1.0, 0x1p-6, 0x1p-13});
  scale(dividend, large);
  if (auto* tensor = std::get_if<Operand>(&divisor)) {
    scale(*tensor, small);
  } else {
    divisor = small * draw.one_of({1.0, 0.75, -0.625});
  }
}

/// fmod and remainder. An integer divisor must not be zero.
Generator remainder(const std::string& dividend, const std::string& divisor) {
  return [=, pattern = promoting({{divisor, non_zero()}})](Draw& draw) {
    Arguments args = pattern(draw);
    if (draw.in(Regime::extreme) && draw.percent(30)) {
      make_quotient_huge(draw, std::get<Operand>(args.at(dividend)), args.at(divisor));
    }
    return args;
  };
}

Arguments addcmul(Draw& draw) {
  // Integer tensors take only a whole factor.
  const Domain value = is_float(draw.dtype()) ? reals().usually({1, 0.5, -0.125}) : whole(-9, 9);
  return promoting({{"value", value.strict()}})(draw);
}

/// Mostly between the ends. Kernels change their formula at one half.
Arguments interpolation(Draw& draw) {
  const Domain weight = draw.percent(30) ? reals() : unit_interval();
  Domains domains = {{"weight", weight.kinks({0, 0.5, 1})}};
  if (draw.in(Regime::extreme) && draw.percent(20)) {
    // Ends whose distance is out of range.
    const double largest = info(draw.dtype()).largest;
    domains["a"] = between(-largest, -largest / 2);
    domains["b"] = between(largest / 2, largest);
  }
  Arguments args = elementwise(domains)(draw);
  // Only a 0-d weight may have another dtype.
  auto* tensor_weight = std::get_if<Operand>(&args.at("weight"));
  if (const DType dtype = draw.mixed_dtype(); tensor_weight != nullptr && dtype != draw.dtype()) {
    *tensor_weight = draw.tensor(Shape{}, domains.at("weight"), dtype);
  }
  return args;
}

}  // namespace

void add_binary_family(Registry& ops) {
  for (const char* name : {"add", "sub", "mul", "div", "atan2", "maximum", "minimum"}) {
    ops.add(name, kWithTensor, promoting());
  }
  ops.add("fmod_tensor", kWithTensor, remainder("a", "b"));
  ops.add("remainder_tensor", kWithTensor, remainder("a", "b"));

  ops.add("add_scalar", kWithScalar, elementwise());
  ops.add("mul_scalar", kWithScalar, elementwise());
  ops.add("div_scalar", kWithScalar, elementwise({{"scalar", non_zero()}}));
  ops.add("fmod_scalar", kWithScalar, remainder("t", "scalar"));
  ops.add("remainder_scalar", kWithScalar, remainder("t", "scalar"));

  ops.add("lerp", kWithTensor | kOffset, interpolation);
  ops.add("lerp_tensor", kWithTensor | kOffset, interpolation);
  ops.add("addcmul", kWithTensor, addcmul);
  ops.add("addcdiv", kWithTensor,
          promoting({{"t2", non_zero()}, {"value", reals().usually({1, 0.5, -0.125}).strict()}}));
}

}  // namespace assay::property
