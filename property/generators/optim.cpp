#include "property/patterns.hpp"

namespace assay::property {
namespace {

constexpr std::int64_t kTrajectoryCalls = 20;

Domains hyperparameters() {
  return {{"lr", between(1e-4, 0.5).usually({1e-3, 0.01, 0.1}).calm()},
          {"beta1", between(0, 0.99).usually({0.9, 0.9, 0.0}).calm()},
          {"beta2", between(0.5, 0.999).usually({0.999, 0.95}).calm()},
          {"eps", only({1e-8, 1e-8, 1e-6, 1e-3})},
          {"weight_decay", between(0, 0.5).usually({0.0, 0.01, 0.1}).calm()}};
}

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

/// Each parameter counts its own steps, from the call at which it joins.
Integers steps_at(std::int64_t call, const Integers& joins) {
  Integers steps;
  for (const std::int64_t first_call : joins) {
    steps.push_back(std::max<std::int64_t>(call - first_call, 0) + 1);
  }
  return steps;
}

/// Adds the later calls of a run from step 1, and returns the steps of its first call.
Integers add_trajectory(Draw& draw, const std::vector<Shape>& shapes, double gradient_size) {
  Integers joins(shapes.size(), 0);
  if (shapes.size() > 1 && draw.flag()) {
    joins.back() = draw.integer(1, kTrajectoryCalls / 2);
    draw.joins(joins);
  }
  for (std::int64_t call = 1; call < kTrajectoryCalls; ++call) {
    draw.then({{"grads", tensors(draw, shapes, reals(), gradient_size)},
               {"steps", steps_at(call, joins)}});
  }
  return steps_at(0, joins);
}

Integers any_steps(Draw& draw, std::size_t count) {
  Integers steps(count);
  for (std::int64_t& step : steps) {
    step = draw.one_of({1, 2, 3, 10, 1000});
  }
  return steps;
}

/// An f32 tensor of one element that holds one of `values`, or an absent argument.
Value optional_number(Draw& draw, std::initializer_list<double> values) {
  const double value = draw.one_of(values);
  return draw.percent(30) ? Value(tensor_of(DType::f32, {}, {value})) : Value();
}

Arguments fused_adam(Draw& draw) {
  const bool trajectory = !draw.in(Regime::threshold) && draw.percent(draw.tiny() ? 25 : 8);
  std::vector<Shape> shapes(draw.size(1, 3));
  for (Shape& shape : shapes) {
    shape = trajectory ? draw.shape({.max = 2, .each = {.max = 3}}) : draw.shape();
  }
  const double size = gradient_size(draw);
  const double moment_size = trajectory || draw.percent(15) ? 0 : size;
  Arguments args = {
      {"params", tensors(draw, shapes, reals(), 1)},
      {"grads", tensors(draw, shapes, reals(), size)},
      {"exp_avgs", tensors(draw, shapes, reals(), moment_size)},
      {"exp_avg_sqs", tensors(draw, shapes, at_least(0).strict(), moment_size * moment_size)},
      {"grad_scale", optional_number(draw, {2.0, 0.5, 3.0, 48.0})},
      {"found_inf", optional_number(draw, {0.0, trajectory ? 0.0 : 1.0})},
      {"steps", trajectory ? add_trajectory(draw, shapes, size) : any_steps(draw, shapes.size())}};
  return with_scalars(draw, std::move(args), hyperparameters());
}

}  // namespace

void add_optim_family(Registry& ops) { ops.add("fused_adamw_", kExtreme, fused_adam); }

}  // namespace assay::property
