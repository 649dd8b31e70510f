#include <algorithm>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

Arguments prelu(Draw& draw) {
  const Shape shape = draw.shape({.each = {.reduced = Reduced::in_backward}});
  const Operand t = draw.tensor(shape);
  const Shape shared = draw.flag() ? Shape{} : Shape{1};
  const bool per_channel = shape.size() > 1 && draw.percent(70);
  return {{"t", t}, {"weight", draw.tensor(per_channel ? Shape{shape[1]} : shared)}};
}

Arguments hardtanh(Draw& draw) {
  const Operand t = draw.tensor(draw.shape(), reals().kinks({-1, 0, 1, 6}));
  const double one = draw.scalar(reals().usually({-1, 0}).strict());
  const double other = draw.scalar(reals().usually({1, 6}).strict());
  return {{"t", t}, {"min", std::min(one, other)}, {"max", std::max(one, other)}};
}

}  // namespace

Generators activation_generators() { return {{"prelu", prelu}, {"hardtanh", hardtanh}}; }

}  // namespace assay::property
