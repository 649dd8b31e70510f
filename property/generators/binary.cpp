#include <cmath>

#include "property/draw/declared.hpp"

namespace assay::property {
namespace {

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

Arguments remainder_of_any_size(Draw& draw) {
  Arguments args = declared(draw);
  if (draw.in(Regime::extreme) && draw.percent(30)) {
    const auto argument = [&](std::size_t index) -> Value& {
      return args.find(draw.op().params[index].name)->second;
    };
    make_quotient_huge(draw, std::get<Operand>(argument(0)), argument(1));
  }
  return args;
}

Arguments addcmul(Draw& draw) {
  // Integer tensors take only a whole factor.
  const Domain value = is_float(draw.dtype()) ? reals().usually({1, 0.5, -0.125}) : whole(-9, 9);
  return declared(draw, {.values = {{"value", value.strict()}}});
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
  Arguments args = declared(draw, {.values = domains});
  // Only a 0-d weight may have another dtype.
  auto* tensor_weight = std::get_if<Operand>(&args.at("weight"));
  if (const DType dtype = draw.mixed_dtype(); tensor_weight != nullptr && dtype != draw.dtype()) {
    *tensor_weight = draw.tensor(Shape{}, domains.at("weight"), dtype);
  }
  return args;
}

/// A negative base has a power only if the exponent is whole.
Arguments power(Draw& draw) {
  if (!is_float(draw.dtype())) {
    return declared(draw, {.values = {{"b", draw.percent(15) ? reals() : whole(0, 70)}}});
  }
  return draw.percent(60)
             ? declared(draw, {.values = {{"a", positive().kinks({1})},
                                          {"b", between(-4, 4).kinks({0, 0.5, 1})}}})
             : declared(draw,
                        {.values = {{"a", reals().kinks({-1, 1})},
                                    {"b", draw.in(Regime::extreme) ? reals() : whole(-3, 4)}}});
}

Arguments tensor_limits(Draw& draw) {
  Arguments args = declared(draw);
  if (std::holds_alternative<Absent>(args.at("min")) &&
      std::holds_alternative<Absent>(args.at("max"))) {
    args.at(draw.flag() ? "min" : "max") = draw.tensor(std::get<Operand>(args.at("t")).shape);
  }
  return args;
}

}  // namespace

Generators binary_generators() {
  return {{"remainder", remainder_of_any_size},
          {"interpolation", interpolation},
          {"addcmul", addcmul},
          {"power", power},
          {"tensor_limits", tensor_limits}};
}

}  // namespace assay::property
