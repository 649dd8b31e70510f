// Realistic faults of meaning: the op computes something, but not what its name promises.

#include <algorithm>
#include <cmath>

#include "harness/support/append.hpp"
#include "property/planted/planted_fault.hpp"

namespace assay::planted {
namespace {

constexpr std::int64_t kMean = 1;
constexpr std::int64_t kSum = 2;
// Both bias corrections are 1 by then.
constexpr std::int64_t kLateStep = 1'000'000;

/// Multiplies the result, and with it the gradients, by a factor that depends on the case.
Fault scaled_by(double (*factor)(const Case&)) {
  return map_outputs("", [factor](const Case& test, double value) { return value * factor(test); });
}

double population_share(const Case& test) {
  const auto count = static_cast<double>(test.arg<Operand>("t").size());
  return count > 1 ? (count - 1) / count : 1;
}

double share_of_kept_labels(const Case& test) {
  const auto& target = test.arg<Operand>("target");
  if (test.arg<std::int64_t>("reduction") != kMean || is_float(target.dtype) ||
      target.size() == 0) {
    return 1;
  }
  const auto ignored = std::ranges::count(target.reals(), test.arg<std::int64_t>("ignore_index"));
  return 1 - (static_cast<double>(ignored) / static_cast<double>(target.size()));
}

double elements_per_sample(const Case& test) {
  const auto& pred = test.arg<Operand>("pred");
  const bool applies = test.arg<std::int64_t>("reduction") == kMean && pred.rank() > 1;
  return applies ? static_cast<double>(element_count({pred.shape.begin() + 1, pred.shape.end()}))
                 : 1;
}

Outcome ctc_mean_over_batch_only(Subject& subject, const Case& test) {
  if (test.arg<std::int64_t>("reduction") != kMean) {
    return subject.run(test);
  }
  Case summed = test;
  summed.args["reduction"] = kSum;
  const auto per_sample = [](const Case& call) {
    return 1 / static_cast<double>(call.arg<Operand>("input_lengths").size());
  };
  return scaled_by(per_sample)(subject, summed);
}

/// Exchanges the first two of `gates` blocks of rows in each weight and bias.
Fault swap_gates(std::int64_t gates) {
  return before([gates](Case& test) {
    for (const char* name : {"w_ih", "w_hh", "b_ih", "b_hh"}) {
      auto& weights = std::get<Operand>(test.args.at(name));
      const std::ptrdiff_t block = std::ssize(weights.bytes) / gates;
      const auto first = weights.bytes.begin();
      std::swap_ranges(first, first + block, first + block);
    }
  });
}

void flip_kernel(Case& test) {
  auto& weight = std::get<Operand>(test.args.at("weight"));
  const Array original = weight;
  const std::int64_t width = weight.shape.back();
  for (std::int64_t index = 0; index < weight.size(); ++index) {
    const std::int64_t column = index % width;
    weight.copy_element(index, original, index - column + (width - 1 - column));
  }
}

void scale_by_head_size(Case& test) {
  if (test.arg<double>("scale") <= 0) {
    test.args["scale"] = 1 / static_cast<double>(test.arg<Operand>("query").shape.back());
  }
}

/// As with `>=` in a running maximum: the first of the reversed tensor is the last of the original.
Outcome last_of_ties(Subject& subject, const Case& test) {
  Case reversed = test;
  auto& input = std::get<Operand>(reversed.args.at("t"));
  input.layout.reset();
  for (std::int64_t index = 0; index < input.size(); ++index) {
    input.copy_element(index, test.arg<Operand>("t"), input.size() - 1 - index);
  }
  return after([](const Case& call, Outcome& outcome) {
    const Shape& shape = call.arg<Operand>("t").shape;
    const std::int64_t rank = std::ssize(shape);
    const std::int64_t length =
        rank == 0 ? 1 : shape[(call.arg<std::int64_t>("dim") + rank) % rank];
    Array& result = outcome.outputs.front().values;
    const Array mirrored = result;
    for (std::int64_t index = 0; index < result.size(); ++index) {
      result.set_integer(index, length - 1 - mirrored.integer(result.size() - 1 - index));
    }
  })(subject, reversed);
}

void upper_median(const Case& test, Outcome& outcome) {
  Reals values = test.arg<Operand>("t").reals();
  if (test.dtype() == DType::f32 && !values.empty() &&
      std::ranges::none_of(values, [](double value) { return std::isnan(value); })) {
    std::ranges::sort(values);
    outcome.outputs.front().values.set(0, values[values.size() / 2]);
  }
}

void pass_gradient_at_zero(const Case& test, Outcome& outcome) {
  const auto& input = test.arg<Operand>("t");
  for (std::int64_t index = 0; !test.upstream.empty() && index < input.size(); ++index) {
    if (input.real(index) == 0) {
      outcome.outputs.back().values.set(index, test.upstream.front().real(index));
    }
  }
}

void skip_bias_correction(Case& test) {
  const auto make_late = [](Arguments& args) {
    if (const auto steps = args.find("steps"); steps != args.end()) {
      std::ranges::fill(std::get<Integers>(steps->second), kLateStep);
    }
  };
  make_late(test.args);
  std::ranges::for_each(test.then, make_late);
}

void move_eps_inside_root(const Case& test, Outcome& outcome) {
  if (!test.then.empty()) {
    return;
  }
  const auto step = static_cast<double>(test.arg<std::int64_t>("step"));
  const double eps = test.arg<double>("eps");
  Array& param = outcome.outputs.front().values;
  for (std::int64_t index = 0; index < param.size(); ++index) {
    const double first =
        outcome.find("exp_avg")->real(index) / (1 - std::pow(test.arg<double>("beta1"), step));
    const double second =
        outcome.find("exp_avg_sq")->real(index) / (1 - std::pow(test.arg<double>("beta2"), step));
    const double difference = (1 / (std::sqrt(second) + eps)) - (1 / std::sqrt(second + eps));
    if (const double shift = test.arg<double>("lr") * first * difference; std::isfinite(shift)) {
      param.set(index, param.real(index) + shift);
    }
  }
}

void reverse_momentum(Case& test) { test.args["momentum"] = 1 - test.arg<double>("momentum"); }

/// 1 / (std + eps) is close to 1 / sqrt(var + eps^2).
void square_eps(Case& test) { test.args["eps"] = std::pow(test.arg<double>("eps"), 2); }

void draw_with_replacement(Case& test) { test.args["replacement"] = std::int64_t{1}; }

double unscaled_survivors(const Case& test) {
  return test.arg<std::int64_t>("training") != 0 ? 1 - test.arg<double>("p") : 1;
}

std::vector<PlantedFault> misreadings() {
  static constexpr double kClippedAt = 3.75;
  return {
      {"gelu", "tanh form for the exact one", mistaken_for("gelu_tanh")},
      {"remainder_tensor", "sign of the dividend", mistaken_for("fmod_tensor")},
      {"floor", "rounds towards zero", mistaken_for("trunc")},
      {"scatter_add", "duplicates overwrite", mistaken_for("scatter")},
      {"fused_adamw_", "L2 for decoupled decay", mistaken_for("fused_adam_")},
      {"fused_adam_", "no bias correction", before(skip_bias_correction)},
      {"adam_step", "eps inside the root", after(move_eps_inside_root)},
      {"var", "biased", scaled_by(population_share)},
      {"cross_entropy_loss", "mean counts ignored labels", scaled_by(share_of_kept_labels)},
      {"kl_div_loss", "batchmean for mean", scaled_by(elements_per_sample)},
      {"smooth_l1_loss", "Huber loss",
       scaled_by([](const Case& test) { return test.arg<double>("beta"); })},
      {"ctc_loss", "mean ignores target lengths", ctc_mean_over_batch_only},
      {"lstm_cell", "input and forget gates swapped", swap_gates(4)},
      {"gru_cell", "reset and update gates swapped", swap_gates(3)},
      {"conv2d", "kernel flipped", before(flip_kernel)},
      {"scaled_dot_product_attention", "scale without the root", before(scale_by_head_size)},
      {"batch_norm", "momentum weights the old value", before(reverse_momentum)},
      {"native_layer_norm", "eps outside the root", before(square_eps)},
      {"argmax", "last of ties", last_of_ties},
      {"median", "upper middle value", after(upper_median)},
      {"relu", "gradient 1 at zero", after(pass_gradient_at_zero)},
      {"randn", "tails clipped",
       map_outputs("result",
                   [](const Case&, double x) { return std::clamp(x, -kClippedAt, kClippedAt); })},
      {"rand", "rounded from a wider type, so 1 occurs",
       map_outputs("result", [](const Case&, double x) { return round_to(DType::bf16, x); })},
      {"dropout", "survivors not scaled", scaled_by(unscaled_survivors)},
      {"feature_dropout", "drops single elements", mistaken_for("dropout")},
      {"multinomial", "always with replacement", before(draw_with_replacement)},
      {"bernoulli", "seed ignored", before([](Case& test) { test.seed = 0; })},
  };
}

}  // namespace

const std::vector<PlantedFault>& realistic_faults() {
  static const std::vector<PlantedFault> all = [] {
    std::vector<PlantedFault> faults = naive_formulas();
    append(faults, misreadings());
    append(faults, step_faults());
    for (PlantedFault& fault : faults) {
      fault.kind = FaultKind::realistic;
    }
    return faults;
  }();
  return all;
}

}  // namespace assay::planted
