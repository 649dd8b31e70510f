#include <cmath>

#include "property/draw/declared.hpp"

namespace assay::property {
namespace {

/// Sets about half of `b` to the elements of `a` in the same positions, times 1 + `gap` or 1.
/// Independent values are hardly ever equal or close.
void bring_together(Draw& draw, const Operand& a, Operand& b, double gap = 0) {
  const Operand nearness = draw.indices(b.shape, 6);
  for (std::int64_t index = 0; a.size() > 0 && index < b.size(); ++index) {
    const std::int64_t source = index % a.size();
    const std::int64_t steps = nearness.integer(index);
    if (steps > 2) {
      continue;
    }
    if (!is_float(b.dtype) && !is_float(a.dtype)) {
      b.set_integer(index, a.integer(source));
    } else if (is_float(b.dtype)) {
      b.set(index, a.real(source) * (1 + (gap * static_cast<double>(steps))));
    }
  }
}

/// A large case is stored as a seeded fill, in which only a few distinct values can meet.
Domains comparable(const Draw& draw) {
  const bool few =
      draw.aimed() && !draw.aims_at(Aim::Kind::limits) && !draw.aims_at(Aim::Kind::scalar_operand);
  const Domain values = few ? whole(-2, 2) : reals();
  return {{"a", values}, {"b", values}, {"t", values}};
}

Arguments against_tensor(Draw& draw) {
  Arguments args = declared(draw, {.values = comparable(draw)});
  const auto& a = std::get<Operand>(args.at("a"));
  auto& b = std::get<Operand>(args.at("b"));
  if (draw.in(Regime::scalar) && draw.flag()) {
    // Large integers against floats, which cannot tell them from their neighbours.
    b = draw.tensor(b.shape, reals(), draw.one_of({DType::f32, DType::f64, DType::bf16}));
  }
  if (draw.percent(70)) {
    bring_together(draw, a, b);
  }
  return args;
}

Arguments against_scalar(Draw& draw) {
  Arguments args = declared(draw, {.values = comparable(draw)});
  const auto& t = std::get<Operand>(args.at("t"));
  if (t.size() > 0 && !draw.in(Regime::scalar) && (draw.flag() || draw.aimed())) {
    args.at("scalar") = t.real(draw.integer(0, t.size() - 1));
  }
  return args;
}

/// Under an aim, which has ordinary values, the last elements give the op something to find.
Generator ending_in(double non_finite) {
  return [non_finite](Draw& draw) {
    Arguments args = declared(draw);
    auto& t = std::get<Operand>(args.at("t"));
    if (draw.aimed() && is_float(t.dtype) && t.size() > 1 && draw.percent(80)) {
      t.set(t.size() - 1, non_finite);
    }
    return args;
  };
}

/// Tensors in which zeros are as common as other values.
Arguments truth_values(Draw& draw) {
  Arguments args = declared(draw);
  for (auto& [name, value] : args) {
    thin_out(draw, std::get<Operand>(value));
  }
  return args;
}

Arguments isclose(Draw& draw) {
  Domains domains = comparable(draw);
  domains["rtol"] = between(0, 2).usually({1e-5, 0, 0.01, 0.25}).strict();
  domains["atol"] = at_least(0).usually({1e-8, 0, 0.01, 1}).strict();
  Arguments args = declared(draw, {.values = domains});
  const double gap = std::get<double>(args.at("rtol")) * draw.one_of({0.7, -0.7, 0.99});
  bring_together(draw, std::get<Operand>(args.at("a")), std::get<Operand>(args.at("b")), gap);
  return args;
}

}  // namespace

Generators compare_generators() {
  return {{"against_scalar", against_scalar},    {"against_tensor", against_tensor},
          {"with_nan", ending_in(std::nan(""))}, {"with_infinity", ending_in(kInfinity)},
          {"truth_values", truth_values},        {"isclose", isclose}};
}

}  // namespace assay::property
