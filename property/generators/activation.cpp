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

void add_activation_family(Registry& ops) {
  constexpr Traits kTraits = kExtreme | kScalar;
  for (const char* op : {"relu", "sigmoid", "tanh_op"}) {
    ops.add(op, kTraits, elementwise());
  }
  for (const char* op : {"gelu", "gelu_tanh", "silu", "mish", "selu"}) {
    ops.add(op, kExtreme, elementwise());
  }
  for (const char* op : {"hardswish", "hardsigmoid"}) {
    ops.add(op, kExtreme, elementwise({{"t", reals().kinks({-3, 3})}}));
  }
  for (const char* op : {"softmax", "log_softmax"}) {
    ops.add(op, kExtreme | kOffset | kLong | kHuge | kExponential, along_dim());
  }
  ops.add("leaky_relu", kTraits, elementwise({{"negative_slope", reals().usually({0.01, 0.2})}}));
  ops.add("elu", kTraits, elementwise({{"alpha", reals().usually({1, 0.5, 2})}}));
  ops.add("softplus", kTraits,
          elementwise({{"t", reals().kinks({1, 20})},
                       {"beta", non_zero().usually({1, 2, 0.5})},
                       {"threshold", reals().usually({20, 1, 1000})}}));
  ops.add("prelu", kExtreme | kLongBackward, prelu);
}

}  // namespace assay::property
