#include <algorithm>
#include <array>
#include <cmath>

#include "property/planted/planted_fault.hpp"

namespace assay::planted {
namespace {

/// The value of a 0-d argument, or 0 if the call lacks it.
double number(const Arguments& args, std::string_view name) {
  const auto found = args.find(name);
  const auto* operand = found == args.end() ? nullptr : std::get_if<Operand>(&found->second);
  return operand == nullptr ? 0 : operand->real(0);
}

/// As `after`, but trajectories stay sound.
Fault after_single_call(void (*change)(const Case&, Outcome&)) {
  return after([change](const Case& test, Outcome& outcome) {
    if (test.then.empty()) {
      change(test, outcome);
    }
  });
}

void set_output(Outcome& outcome, std::string_view name, double value) {
  Array& values = std::ranges::find(outcome.outputs, name, &Output::name)->values;
  values = Array::of(values.dtype, values.shape, std::array{value});
}

bool has_non_finite(const Array& values) {
  return !std::ranges::all_of(values.reals(), [](double value) { return std::isfinite(value); });
}

void freeze_lr(Case& test) {
  for (Arguments& call : test.then) {
    call.erase("lr");
  }
}

/// The velocity adds up lr * grad, in units of the first lr. Only a schedule shows that.
void apply_momentum_after_lr(Case& test) {
  const double first_lr = number(test.args, "lr");
  for (Arguments& call : test.then) {
    if (!call.contains("lr") || !call.contains("grads") || first_lr == 0) {
      continue;
    }
    const double share = number(call, "lr") / first_lr;
    for (Operand& grad : std::get<Operands>(call.at("grads"))) {
      map_elements(grad, [=](double value) { return value * share; });
    }
    call["weight_decay"] = test.arg<double>("weight_decay") * share;
    call.erase("lr");
  }
}

void count_skipped_step(const Case& test, Outcome& outcome) {
  for (auto& [name, values] : outcome.outputs) {
    if (name.starts_with("steps") && number(test.args, "found_inf") != 0) {
      values.set(0, values.real(0) + 1);
    }
  }
}

/// As when a graph captures the upload of a count that the host keeps.
void freeze_steps(Case& test) {
  for (Arguments& call : test.then) {
    call["steps"] = test.args.at("steps");
  }
}

void skip_only_on_one(Case& test) {
  if (number(test.args, "found_inf") != 1) {
    test.args["found_inf"] = Absent{};
  }
}

Outcome clip_each_alone(Subject& subject, const Case& test) {
  Outcome outcome = subject.run(test);
  const auto& grads = test.arg<Operands>("grads");
  for (std::size_t index = 0; !outcome.problem && index < grads.size(); ++index) {
    Case alone = test;
    alone.args["grads"] = Operands{grads[index]};
    // The norm comes first.
    outcome.outputs.at(index + 1).values = subject.run(alone).outputs.at(1).values;
  }
  return outcome;
}

double norm_after_clipping(const Case& test, double norm) {
  return std::min(norm, test.arg<double>("max_norm"));
}

void look_before_dividing(const Case& test, Outcome& outcome) {
  const bool found = std::ranges::any_of(test.arg<Operands>("grads"), has_non_finite);
  set_output(outcome, "result", found ? 1 : 0);
}

void keep_last_flag(const Case& /*test*/, Outcome& outcome) {
  set_output(outcome, "result", has_non_finite(outcome.outputs.back().values) ? 1 : 0);
}

void grow_past_f32(const Case& test, Outcome& outcome) {
  if (number(test.args, "found_inf") == 0 && outcome.find("good_steps")->integer(0) == 0) {
    set_output(outcome, "scale", number(test.args, "scale") * test.arg<double>("growth"));
  }
}

void back_off_to_zero(const Case& test, Outcome& outcome) {
  if (number(test.args, "found_inf") != 0) {
    set_output(outcome, "scale", number(test.args, "scale") * test.arg<double>("backoff"));
  }
}

void keep_count_after_overflow(const Case& test, Outcome& outcome) {
  if (number(test.args, "found_inf") != 0) {
    set_output(outcome, "good_steps", number(test.args, "good_steps"));
  }
}

void grow_late(Case& test) {
  constexpr std::int64_t kLongestUsualInterval = 2000;
  if (const auto interval = test.arg<std::int64_t>("interval"); interval <= kLongestUsualInterval) {
    test.args["interval"] = interval + 1;
  }
}

}  // namespace

std::vector<PlantedFault> step_faults() {
  return {
      {"capturable_sgd_", "lr frozen at its first value", before(freeze_lr)},
      {"capturable_sgd_", "momentum applied after lr", before(apply_momentum_after_lr)},
      {"capturable_sgd_", "only a found_inf of 1 skips", before(skip_only_on_one)},
      {"capturable_adam_", "step counted though skipped", after_single_call(count_skipped_step)},
      {"capturable_adam_", "steps frozen at their first values", before(freeze_steps)},
      {"capturable_adamw_", "lr frozen at its first value", before(freeze_lr)},
      {"capturable_adamw_", "L2 for decoupled decay", mistaken_for("capturable_adam_")},
      {"clip_grads_", "each gradient clipped alone", clip_each_alone},
      {"clip_grads_", "returns the norm after clipping",
       map_outputs("result", norm_after_clipping)},
      {"unscale_grads_", "looks before it divides", after_single_call(look_before_dividing)},
      {"unscale_grads_", "the last gradient decides found_inf", after_single_call(keep_last_flag)},
      {"update_loss_scale_", "grows to infinity", after_single_call(grow_past_f32)},
      {"update_loss_scale_", "backs off to zero", after_single_call(back_off_to_zero)},
      {"update_loss_scale_", "count kept after an overflow",
       after_single_call(keep_count_after_overflow)},
      {"update_loss_scale_", "grows one step late", before(grow_late)},
  };
}

}  // namespace assay::planted
