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

}  // namespace

Generators activation_generators() { return {{"prelu", prelu}}; }

}  // namespace assay::property
