#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// A leaf, which often has a gradient already.
Operand leaf(Draw& draw, const Shape& shape) {
  Operand t = draw.tensor(shape);
  if (draw.percent(60)) {
    t.grad = draw.tensor(shape);
  }
  return t;
}

Arguments backward(Draw& draw) { return {{"t", leaf(draw, Shape(draw.rank(0, 4), 1))}}; }

Arguments backward_with(Draw& draw) {
  const Shape shape = draw.shape();
  const DType grad_dtype = draw.mixed_dtype();
  return {{"t", leaf(draw, shape)}, {"grad", draw.tensor(shape, {}, grad_dtype)}};
}

}  // namespace

Generators autograd_generators() {
  return {{"backward", backward}, {"backward_with", backward_with}};
}

}  // namespace assay::property
