#include <algorithm>
#include <utility>

#include "property/patterns.hpp"

namespace assay::property {
namespace {

constexpr std::int64_t kTrajectoryCalls = 20;

Domain learning_rate() { return between(1e-4, 0.5).usually({1e-3, 0.01, 0.1}).calm(); }

/// `usual_decays` are the values that weight_decay has more often than not.
Domains hyperparameters(Reals usual_decays) {
  return {{"lr", learning_rate()},
          {"beta1", between(0, 0.99).usually({0.9, 0.9, 0.0}).calm()},
          {"beta2", between(0.5, 0.999).usually({0.999, 0.95}).calm()},
          {"eps", only({1e-8, 1e-8, 1e-6, 1e-3})},
          {"weight_decay", between(0, 0.5).usually(std::move(usual_decays)).calm()}};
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

/// The tensors of the first call, and what later calls need to know.
struct Start {
  bool is_trajectory;
  std::vector<Shape> shapes;
  double gradient_size;
  Arguments lists;
};

Start draw_start(Draw& draw, std::int64_t count) {
  const bool trajectory = !draw.in(Regime::threshold) && draw.percent(draw.tiny() ? 25 : 8);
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

/// The call at which each parameter joins a trajectory: the last one is often late.
Integers draw_joins(Draw& draw, const Start& start) {
  Integers joins(start.shapes.size(), 0);
  if (joins.size() > 1 && draw.flag()) {
    joins.back() = draw.integer(1, kTrajectoryCalls / 2);
    draw.joins(joins);
  }
  return joins;
}

std::int64_t any_step(Draw& draw) { return draw.one_of({1, 2, 3, 10, 1000, 100'000}); }

/// The unfused steps ignore a negative decay.
Domains unfused_hyperparameters() { return hyperparameters({0.0, 0.0, 0.01, 0.1, -0.1}); }

Arguments adam_step(Draw& draw) {
  const Start start = draw_start(draw, 1);
  Arguments args = {{"step", start.is_trajectory ? 1 : any_step(draw)}};
  for (const auto& [plural, list] : start.lists) {
    args[plural.substr(0, plural.size() - 1)] = std::get<Operands>(list).front();
  }
  for (std::int64_t call = 1; start.is_trajectory && call < kTrajectoryCalls; ++call) {
    draw.then({{"grad", next_gradients(draw, start).front()}, {"step", call + 1}});
  }
  return with_scalars(draw, std::move(args), unfused_hyperparameters());
}

Arguments adam_step_batched(Draw& draw) {
  const Start start = draw_start(draw, draw.size(1, 3));
  Arguments args = start.lists;
  args["step"] = start.is_trajectory ? 1 : any_step(draw);
  if (start.is_trajectory) {
    draw_joins(draw, start);
    for (std::int64_t call = 1; call < kTrajectoryCalls; ++call) {
      draw.then({{"grads", next_gradients(draw, start)}, {"step", call + 1}});
    }
  }
  Reals rates(start.shapes.size());
  std::ranges::generate(rates, [&] { return draw.scalar(learning_rate()); });
  args["lrs"] = rates;
  return with_scalars(draw, std::move(args), unfused_hyperparameters());
}

/// Each parameter counts its own steps, from the call at which it joins.
Integers steps_at(std::int64_t call, const Integers& joins) {
  Integers steps;
  for (const std::int64_t first_call : joins) {
    steps.push_back(std::max<std::int64_t>(call - first_call, 0) + 1);
  }
  return steps;
}

/// An f32 tensor of one element that holds one of `values`, or an absent argument.
Value optional_number(Draw& draw, std::initializer_list<double> values) {
  const double value = draw.one_of(values);
  return draw.percent(30) ? Value(tensor_of(DType::f32, {}, {value})) : Value();
}

Arguments fused_adam(Draw& draw) {
  const Start start = draw_start(draw, draw.size(1, 3));
  Arguments args = start.lists;
  args["grad_scale"] = optional_number(draw, {2.0, 0.5, 3.0, 48.0});
  args["found_inf"] = optional_number(draw, {0.0, start.is_trajectory ? 0.0 : 1.0});
  Integers steps(start.shapes.size(), 1);
  if (start.is_trajectory) {
    const Integers joins = draw_joins(draw, start);
    for (std::int64_t call = 1; call < kTrajectoryCalls; ++call) {
      draw.then({{"grads", next_gradients(draw, start)}, {"steps", steps_at(call, joins)}});
    }
  } else {
    std::ranges::generate(steps, [&] { return any_step(draw); });
  }
  args["steps"] = steps;
  return with_scalars(draw, std::move(args), hyperparameters({0.0, 0.01, 0.1}));
}

Arguments clip_grad_norm(Draw& draw) {
  Operands params(draw.size(1, 3));
  for (Operand& param : params) {
    const Shape shape = draw.shape({.each = {.reduced = Reduced::always}});
    const Operand grad = draw.tensor(shape);
    param = draw.tensor(shape, reals().calm());
    if (!draw.percent(15)) {
      param.grad = grad;
    }
  }
  return {{"params", params},
          {"max_norm",
           draw.scalar(at_least(0).usually({1, 1, 0.1, 0.01, 0.001, 5, 60, 0, kInfinity}))}};
}

}  // namespace

void add_optim_family(Registry& ops) {
  ops.add("adam_step", kExtreme, adam_step);
  ops.add("adam_step_batched", kExtreme, adam_step_batched);
  ops.add("fused_adam_", kExtreme, fused_adam);
  ops.add("fused_adamw_", kExtreme, fused_adam);
  ops.add("clip_grad_norm", kExtreme | kLong | kScalar, clip_grad_norm);
}

}  // namespace assay::property
