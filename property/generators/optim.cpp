#include <algorithm>
#include <utility>

#include "property/generators/updates.hpp"

namespace assay::property {
namespace {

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
  const Start start = draw_start(draw, draw.list_length(1, 3));
  Arguments args = start.lists;
  args["step"] = start.is_trajectory ? 1 : any_step(draw);
  draw_joins(draw, start);
  for (std::int64_t call = 1; start.is_trajectory && call < kTrajectoryCalls; ++call) {
    draw.then({{"grads", next_gradients(draw, start)}, {"step", call + 1}});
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
  const Start start = draw_start(draw, draw.list_length(1, 3));
  Arguments args = start.lists;
  args["grad_scale"] = optional_number(draw, {2.0, 0.5, 3.0, 48.0});
  args["found_inf"] = optional_number(draw, {0.0, start.is_trajectory ? 0.0 : 1.0});
  const Integers joins = draw_joins(draw, start);
  for (std::int64_t call = 1; start.is_trajectory && call < kTrajectoryCalls; ++call) {
    draw.then({{"grads", next_gradients(draw, start)}, {"steps", steps_at(call, joins)}});
  }
  Integers steps(start.shapes.size());
  std::ranges::generate(steps, [&] { return start.is_trajectory ? 1 : any_step(draw); });
  args["steps"] = steps;
  return with_scalars(draw, std::move(args), hyperparameters({0.0, 0.01, 0.1}));
}

Arguments clip_grad_norm(Draw& draw) {
  Operands params(draw.list_length(1, 3));
  for (Operand& param : params) {
    const Shape shape = draw.shape({.each = {.reduced = Reduced::always}});
    const Operand grad = draw.tensor(shape);
    param = draw.tensor(shape, reals().calm());
    if (!draw.percent(15)) {
      param.grad = grad;
    }
  }
  return {{"params", params}, {"max_norm", draw.scalar(norm_limit())}};
}

}  // namespace

Generators optim_generators() {
  return {{"adam_step", adam_step},
          {"adam_step_batched", adam_step_batched},
          {"fused_adam", fused_adam},
          {"clip_grad_norm", clip_grad_norm}};
}

}  // namespace assay::property
