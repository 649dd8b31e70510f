#include <cmath>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// Entries of their own shapes. Now and then there is none, or a later one has another dtype.
Operands entries(Draw& draw, const Domain& domain = {}, const Axis& each = {}) {
  const bool empty = draw.in(Regime::ordinary) && draw.percent(6);
  Operands list(empty ? 0 : draw.list_length(1, 4));
  for (Operand& entry : list) {
    const Shape shape = draw.shape({.each = each});
    const DType other = draw.mixed_dtype();
    const bool mixes = &entry != list.data() && is_float(other) == is_float(draw.dtype());
    entry = draw.tensor(shape, domain, mixes ? other : draw.dtype());
  }
  return list;
}

/// An operand for each destination, in its dtype. A few are broadcast.
Operands sources(Draw& draw, const Operands& destinations, const Domain& domain = {}) {
  Operands list;
  for (const Operand& destination : destinations) {
    const Shape shape = draw.percent(20) ? draw.partner(destination.shape) : destination.shape;
    list.push_back(draw.tensor(shape, domain, destination.dtype));
  }
  return list;
}

Arguments each_entry(Draw& draw) { return with_scalars(draw, {{"tensors", entries(draw)}}); }

Arguments roots(Draw& draw) {
  return {{"tensors", entries(draw, draw.percent(15) ? reals() : at_least(0))}};
}

Arguments add_list(Draw& draw) {
  const Operands a = entries(draw);
  // Integer tensors take only a whole factor.
  const Domain alpha = is_float(draw.dtype()) ? reals().usually({1, -0.1}) : whole(-9, 9);
  return with_scalars(draw, {{"a", a}, {"b", sources(draw, a)}}, {{"alpha", alpha.strict()}});
}

Arguments lerp(Draw& draw) {
  // Now and then the distance between the ends is out of range.
  const bool far_apart = draw.in(Regime::extreme) && draw.percent(20);
  const double largest = info(draw.dtype()).largest;
  const Operands a = entries(draw, far_apart ? between(-largest, -largest / 2) : reals());
  const Operands b = sources(draw, a, far_apart ? between(largest / 2, largest) : reals());
  const Domain weight = draw.percent(30) ? reals() : unit_interval().usually({0.1, 0.5, 0.999});
  return with_scalars(draw, {{"a", a}, {"b", b}}, {{"weight", weight}});
}

Arguments norm(Draw& draw) {
  const double order =
      draw.one_of({2.0, 2.0, 2.0, 1.0, 1.0, kInfinity, 0.0, 3.0, 0.5, 1.5, -1.0, -kInfinity});
  // The other orders have no value for an empty tensor.
  const bool allows_empty = order >= 0 && std::isfinite(order);
  const Axis each = {.min = allows_empty ? 0 : 1, .reduced = Reduced::always};
  return {{"tensors", entries(draw, reals(), each)}, {"ord", order}};
}

}  // namespace

Generators foreach_generators() {
  return {{"each_entry", each_entry},
          {"roots", roots},
          {"add_list", add_list},
          {"lerp_lists", lerp},
          {"norms", norm}};
}

}  // namespace assay::property
