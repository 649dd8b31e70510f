#include <algorithm>
#include <limits>
#include <utility>

#include "property/generators/updates.hpp"

namespace assay::property {
namespace {

using F32 = std::numeric_limits<float>;

Operand control(double value) { return tensor_of(DType::f32, {}, {value}); }

/// Mostly 0. The flags of several ranks may add up to more than 1.
double found_inf(Draw& draw, int percent_set) {
  if (!draw.percent(percent_set)) {
    return draw.in(Regime::special) && draw.flag() ? -0.0 : 0.0;
  }
  return draw.in(Regime::special) ? draw.one_of<double>({F32::quiet_NaN(), kInfinity, 1})
                                  : draw.one_of({1.0, 1.0, 2.0});
}

/// A schedule may start or end at 0.
Operand rate(Draw& draw) { return control(draw.percent(4) ? 0 : draw.scalar(learning_rate())); }

/// Now and then gives the last entry of each list another dtype, which takes a kernel of its own.
void mix_dtypes(Draw& draw, Arguments& lists) {
  const DType dtype = draw.mixed_dtype();
  for (auto& [name, value] : lists) {
    if (auto& list = std::get<Operands>(value); list.size() > 1) {
      list.back() = {Array::of(dtype, list.back().shape, list.back().reals())};
    }
  }
}

/// Adds lr and found_inf to an optimizer's lists. In a trajectory both change from call to call.
Arguments with_controls(Draw& draw, const Start& start, Arguments args) {
  if (!start.is_trajectory) {
    mix_dtypes(draw, args);
  }
  const bool may_skip = draw.flag();
  args["lr"] = rate(draw);
  args["found_inf"] = may_skip ? Value(control(found_inf(draw, 25))) : Value();
  for (std::int64_t call = 1; start.is_trajectory && call < kTrajectoryCalls; ++call) {
    Operands grads = next_gradients(draw, start);
    const double flag = may_skip ? found_inf(draw, 15) : 0;
    if (flag != 0 && grads.front().size() > 0) {
      grads.front().set(0, kInfinity);
    }
    Arguments changes = {{"grads", std::move(grads)}, {"lr", rate(draw)}};
    if (may_skip) {
      changes["found_inf"] = control(flag);
    }
    draw.then(std::move(changes));
  }
  return args;
}

Arguments capturable_sgd(Draw& draw) {
  const Start start = draw_start(draw, draw.list_length(1, 3));
  const double momentum = draw.scalar(between(0, 0.99).usually({0.9, 0.9, 0.0}).calm());
  if (momentum != 0) {
    draw_joins(draw, start);
  }
  Arguments args = with_controls(
      draw, start,
      {{"params", start.lists.at("params")},
       {"grads", start.lists.at("grads")},
       {"momentum_buffers", momentum == 0 ? Value(Operands()) : start.lists.at("exp_avgs")}});
  args["momentum"] = momentum;
  return with_scalars(draw, std::move(args), hyperparameters({0.0, 0.01, 0.1}));
}

/// f32 stops counting at 2^24.
double steps_taken(Draw& draw) {
  return draw.percent(draw.in(Regime::extreme) ? 50 : 5)
             ? draw.one_of({999.0, 1e5, 0x1p24 - 1, 0x1p24})
             : draw.one_of({0.0, 1.0, 2.0, 9.0, 50.0});
}

Arguments capturable_adam(Draw& draw) {
  const Start start = draw_start(draw, draw.list_length(1, 3));
  draw_joins(draw, start);
  Arguments args = with_controls(draw, start, start.lists);
  Operands steps(start.shapes.size());
  for (Operand& step : steps) {
    step = control(start.is_trajectory ? 0 : steps_taken(draw));
  }
  args["steps"] = steps;
  return with_scalars(draw, std::move(args), hyperparameters({0.0, 0.01, 0.1}));
}

/// The argument `grads`, of one to three entries.
Arguments gradients(Draw& draw, const Axis& each) {
  Operands grads(draw.list_length(1, 3));
  for (Operand& grad : grads) {
    const Shape shape = draw.shape({.each = each});
    grad = draw.tensor(shape);
  }
  Arguments args = {{"grads", grads}};
  mix_dtypes(draw, args);
  return args;
}

Arguments clip_grads(Draw& draw) {
  Arguments args = gradients(draw, {.reduced = Reduced::always});
  args["max_norm"] = draw.scalar(norm_limit());
  return args;
}

/// Powers of two and others, on both sides of 1, and in some regimes at the ends of f32.
Operand loss_scale(Draw& draw) {
  if (draw.in(Regime::special) && draw.percent(35)) {
    return control(draw.one_of<double>({F32::denorm_min(), F32::min() / 2, F32::min() / 3}));
  }
  if (draw.in(Regime::extreme) && draw.percent(70)) {
    return control(draw.one_of<double>({65536, 1000, 0x1p24, 0x1p126, 0x1p127, F32::max() / 2,
                                        F32::max(), 1e-6, F32::min(), 3 * F32::min()}));
  }
  return control(draw.percent(20) ? 65536 : draw.one_of({2.0, 1.0, 32.0, 3.0, 48.0, 0.5, 0.3}));
}

Arguments unscale_grads(Draw& draw) {
  Arguments args = gradients(draw, {});
  args["scale"] = loss_scale(draw);
  return args;
}

Arguments update_loss_scale(Draw& draw) {
  const bool is_trajectory = draw.percent(30);
  for (std::int64_t call = 1; is_trajectory && call < kTrajectoryCalls; ++call) {
    draw.then({{"found_inf", control(found_inf(draw, 20))}});
  }
  constexpr std::int64_t kLargestCount = std::numeric_limits<std::int32_t>::max();
  const auto interval = draw.one_of<std::int64_t>({1, 2, 3, 5, 2000, 2000, kLargestCount});
  // A run that resumes with a shorter interval starts past it.
  const std::int64_t good_steps =
      std::clamp(draw.one_of<std::int64_t>(
                     {0, interval - 1, interval - 1, interval - 2, interval, interval + 3}),
                 std::int64_t{0}, kLargestCount);
  return with_scalars(draw,
                      {{"scale", loss_scale(draw)},
                       {"good_steps", tensor_of(DType::i32, {}, {static_cast<double>(good_steps)})},
                       {"found_inf", control(found_inf(draw, 40))},
                       {"interval", interval}},
                      {{"growth", between(1, 8).usually({2, 2, 1}).calm()},
                       {"backoff", between(0.01, 1).usually({0.5, 0.5, 1}).calm()}});
}

}  // namespace

Generators step_generators() {
  return {{"capturable_sgd", capturable_sgd},
          {"capturable_adam", capturable_adam},
          {"clip_grads", clip_grads},
          {"unscale_grads", unscale_grads},
          {"update_loss_scale", update_loss_scale}};
}

}  // namespace assay::property
