// Along one direction for each argument, the gradient gives the slope of sum(outputs x upstream).

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>

#include "harness/case/facts.hpp"
#include "harness/case/output_names.hpp"
#include "property/draw/rng.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

// Relative to each value. The second step gets past a kink that the first one spans.
constexpr std::array kSteps = {0x1p-18, 0x1p-24};
constexpr double kJitter = 0x1p-7;
// A kink or a jump anywhere among the five points costs at most twice the measured irregularity.
constexpr double kIrregularityFactor = 8;
// An uncertainty above this share of the slope's terms leaves the argument unjudged.
constexpr double kWidestUsefulUncertainty = 1e-3;
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr std::uint64_t kJitterSeed = 1;
constexpr std::uint64_t kDirectionSeed = 2;

bool is_varied(const Named<const Operand>& named) {
  return named.param != nullptr && named.param->differentiable && is_float(named.operand->dtype);
}

bool fits_finite_differences(const Case& call) {
  if (!harness::meets(call, call.signature().about(Trait::derivative_where))) {
    return false;
  }
  const auto is_narrow = [](const auto& named) {
    return is_float(named.operand->dtype) && named.operand->dtype != DType::f64;
  };
  if (call.args.contains("dtype") &&
      call.arg<std::int64_t>("dtype") != static_cast<std::int64_t>(DType::f64)) {
    return false;
  }
  return call.then.empty() && !has_empty_tensor(call) &&
         std::ranges::none_of(operands_of(call), is_narrow);
}

/// Moves the values a little towards zero: off ties and kinks, and in from the edges of domains.
void jitter(Case& call) {
  call = without_layouts(std::move(call));
  Rng rng(kJitterSeed);
  for (const auto& [name, param, operand] : operands_of(call)) {
    for (std::int64_t index = 0; is_varied({name, param, operand}) && index < operand->size();
         ++index) {
      operand->set(index, operand->real(index) * (1 - (kJitter * rng.uniform(0.125, 1))));
    }
  }
}

struct Slope {
  double value;
  double uncertainty;
};

/// The case as a function of how far one tensor has moved along a fixed direction.
class Line {
 public:
  Line(LawCheck& check, const Outcome& own, std::size_t operand_index)
      : check_(&check),
        own_(&own),
        operand_index_(operand_index),
        varied_(operands_of(check.test())[operand_index]),
        direction_(varied_.operand->reals()) {
    // Moving each value in proportion keeps it in its domain.
    Rng rng(kDirectionSeed);
    for (double& entry : direction_) {
      const double sign = rng.sign();
      entry = std::isfinite(entry) ? entry * sign * rng.uniform(0.5, 1) : 0;
    }
    const Array& gradient = check.output(own, gradient_name(varied_.name));
    require_shape(gradient, varied_.operand->shape);
    for (std::int64_t index = 0; index < gradient.size(); ++index) {
      const double term = direction_[index] == 0 ? 0 : gradient.real(index) * direction_[index];
      predicted_ += term;
      terms_ += std::abs(term);
    }
  }

  void judge(Verdict& verdict) {
    ++verdict.elements;
    Slope slope{};
    bool fails_at_every_step = true;
    for (const double step : kSteps) {
      slope = slope_over(step);
      if (!agrees(slope)) {
        slope.uncertainty += allowed_rounding(step);
      }
      const bool is_flat = slope.value == 0 && terms_ == 0;
      const bool is_sharp = slope.uncertainty <= kWidestUsefulUncertainty * terms_;
      if (agrees(slope) && std::isfinite(slope.uncertainty) && (is_flat || is_sharp)) {
        return;
      }
      fails_at_every_step = fails_at_every_step && !agrees(slope);
    }
    if (!fails_at_every_step) {
      ++verdict.unjudged;
      return;
    }
    verdict.fail(
        stem(gradient_name(varied_.name)) + " slope",
        fmt::format("{} gives the slope {}, but finite differences give {} ± {:.2g}",
                    gradient_name(varied_.name), predicted_, slope.value, slope.uncertainty));
  }

 private:
  [[nodiscard]] bool agrees(const Slope& slope) const {
    return !std::isfinite(slope.uncertainty) ||
           std::abs(slope.value - predicted_) <= slope.uncertainty;
  }

  /// What the reference allows for rounding. It is asked only if a slope needs that.
  double allowed_rounding(double step) {
    const Answer& answer = check_->answer(Effort::thorough);
    double total = weighted_bound(answer, gradient_name(varied_.name), direction_);
    const Operands& upstream = check_->test().upstream;
    for (std::size_t index = 0; index < upstream.size(); ++index) {
      const Expected& output = answer.outputs.at(index);
      // A result that may be any of several values is no function of the inputs.
      if (output.rule && output.rule->name == Rule::Name::one_of) {
        return std::numeric_limits<double>::infinity();
      }
      total += weighted_bound(answer, output.name, upstream[index].reals()) / step;
    }
    return total;
  }

  /// A central difference. Its uncertainty comes from how far the five points at up to two steps
  /// are from a parabola, which shows curvature, kinks and jumps alike.
  Slope slope_over(double step) {
    const double ahead = rise_at(step);
    const double behind = rise_at(-step);
    const double far_ahead = rise_at(2 * step);
    const double far_behind = rise_at(-2 * step);
    const double near_slope = (ahead - behind) / (2 * step);
    const double far_slope = (far_ahead - far_behind) / (4 * step);
    const double bend = ((4 * (ahead + behind)) - (far_ahead + far_behind)) / (2 * step);
    const double irregularity = std::abs(near_slope - far_slope) + std::abs(bend);
    return {near_slope, (kIrregularityFactor * irregularity) + (last_places() / step)};
  }

  /// One rounding of each output and of each moved value.
  [[nodiscard]] double last_places() const {
    double total = terms_;
    const Operands& upstream = check_->test().upstream;
    for (std::size_t output = 0; output < upstream.size(); ++output) {
      for (std::int64_t index = 0; index < upstream[output].size(); ++index) {
        total += std::abs(upstream[output].real(index) * own_->outputs[output].values.real(index));
      }
    }
    return kEpsilon * total;
  }

  /// How much sum(outputs x upstream) grows over `distance`; NaN if that leaves the op's domain.
  double rise_at(double distance) {
    Case moved = without_layouts(without_upstream(check_->test()));
    Operand& operand = *operands_of(moved)[operand_index_].operand;
    for (std::int64_t index = 0; index < operand.size(); ++index) {
      operand.set(index, operand.real(index) + (distance * direction_[index]));
    }
    Outcome outcome;
    try {
      outcome = check_->run(moved);
    } catch (const InvalidCase&) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    double rise = 0;
    const Operands& upstream = check_->test().upstream;
    for (std::size_t output = 0; output < upstream.size(); ++output) {
      const auto& [name, before] = own_->outputs.at(output);
      const Array& after = check_->output(outcome, name);
      require_shape(before, upstream[output].shape);
      require_shape(after, upstream[output].shape);
      for (std::int64_t index = 0; index < after.size(); ++index) {
        rise += upstream[output].real(index) * (after.real(index) - before.real(index));
      }
    }
    return rise;
  }

  LawCheck* check_;
  const Outcome* own_;
  std::size_t operand_index_;
  Named<const Operand> varied_;
  Reals direction_;
  /// The slope according to the gradient, and the sum of its terms' magnitudes.
  double predicted_ = 0;
  double terms_ = 0;
};

void check_finite_differences(LawCheck& check) {
  const Outcome own = check.run(check.test());
  if (check.test().upstream.empty()) {
    return;
  }
  const std::vector<Named<const Operand>> operands = operands_of(check.test());
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (is_varied(operands[index])) {
      Line(check, own, index).judge(check.verdict(Direction::backward));
    }
  }
}

bool visits(const Target& target) {
  return target.dtype == DType::f64 && !is_forward(target) && target.regime == Regime::ordinary;
}

}  // namespace

const Law kFiniteDifferences = {
    .name = "finite_differences",
    .applies_to = [](const Signature& op) { return op.differentiable(); },
    .visits = visits,
    .prepare = jitter,
    .fits = fits_finite_differences,
    .run = check_finite_differences,
    .cases = 2};

}  // namespace assay::property::laws
