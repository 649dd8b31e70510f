#include "property/generators/updates.hpp"

#include <utility>

namespace assay::property {
namespace {

/// A tensor for each shape, multiplied by `factor`.
Operands tensors(Draw& draw, const std::vector<Shape>& shapes, const Domain& domain,
                 double factor) {
  Operands list;
  for (const Shape& shape : shapes) {
    Operand& operand = list.emplace_back(draw.tensor(shape, domain));
    for (std::int64_t index = 0; index < operand.size(); ++index) {
      operand.set(index, factor == 0 ? 0.0 : operand.real(index) * factor);
    }
  }
  return list;
}

/// Where eps stands in the denominator shows only if gradients are about as small as it is.
double gradient_size(Draw& draw) {
  if (!draw.percent(15)) {
    return 1;
  }
  return draw.dtype() == DType::f16 ? 0x1p-6 : draw.one_of({0x1p-14, 0x1p-20, 0x1p-26});
}

}  // namespace

Domain learning_rate() { return between(1e-4, 0.5).usually({1e-3, 0.01, 0.1}).calm(); }

Domains hyperparameters(Reals usual_decays) {
  return {{"lr", learning_rate()},
          {"beta1", between(0, 0.99).usually({0.9, 0.9, 0.0}).calm()},
          {"beta2", between(0.5, 0.999).usually({0.999, 0.95}).calm()},
          {"eps", only({1e-8, 1e-8, 1e-6, 1e-3})},
          {"weight_decay", between(0, 0.5).usually(std::move(usual_decays)).calm()}};
}

Start draw_start(Draw& draw, std::int64_t count) {
  const bool trajectory =
      !draw.in(Regime::threshold) && !draw.aimed() && draw.percent(draw.tiny() ? 25 : 8);
  std::vector<Shape> shapes(count);
  for (Shape& shape : shapes) {
    shape = trajectory ? draw.shape({.max = 2, .each = {.max = 3}}) : draw.shape();
  }
  const double size = gradient_size(draw);
  const double moment_size = trajectory || draw.percent(15) ? 0 : size;
  Arguments lists = {
      {"params", tensors(draw, shapes, reals(), 1)},
      {"grads", tensors(draw, shapes, reals(), size)},
      {"exp_avgs", tensors(draw, shapes, reals(), moment_size)},
      {"exp_avg_sqs", tensors(draw, shapes, at_least(0).strict(), moment_size * moment_size)}};
  return {trajectory, std::move(shapes), size, std::move(lists)};
}

Operands next_gradients(Draw& draw, const Start& start) {
  return tensors(draw, start.shapes, reals(), start.gradient_size);
}

Integers draw_joins(Draw& draw, const Start& start) {
  Integers joins(start.shapes.size(), 0);
  if (start.is_trajectory && joins.size() > 1 && draw.flag()) {
    joins.back() = draw.integer(1, kTrajectoryCalls / 2);
    draw.joins(joins);
  }
  return joins;
}

Domain norm_limit() { return at_least(0).usually({1, 1, 0.1, 0.01, 0.001, 5, 60, 0, kInfinity}); }

}  // namespace assay::property
