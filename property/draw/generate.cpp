#include "property/draw/generate.hpp"

#include <algorithm>
#include <utility>

#include "property/aims/aiming.hpp"
#include "property/draw/choices.hpp"
#include "property/draw/layouts.hpp"
#include "property/draw/registry.hpp"
#include "property/draw/simplify.hpp"

namespace assay::property {
namespace {

constexpr int kChoiceTries = 200;
constexpr int kSimplifyTries = 150;
constexpr int kPercentWithFrozenTensors = 25;

bool applies(const Target& target, Regime regime) {
  const std::vector<Param>& params = target.op->params;
  const auto takes = [&](Type type) { return std::ranges::count(params, type, &Param::type) > 0; };
  const bool floating = is_float(target.dtype);
  // Elsewhere the intermediates of a second derivative leave the range as its formula has it.
  if (target.direction == Direction::second && regime != Regime::ordinary &&
      regime != Regime::layout) {
    return regime == Regime::threshold && target.dtype == DType::f32;
  }
  switch (regime) {
    case Regime::ordinary:
    case Regime::threshold:
      return true;
    case Regime::layout:
      return takes(Type::tensor);
    case Regime::special:
      return floating && std::ranges::any_of(params, &Param::holds_tensors);
    case Regime::extreme:
      return floating && target.op->has(Trait::extreme);
    case Regime::offset:
      return floating && target.op->has(Trait::offset);
    case Regime::long_:
      return (target.op->has(Trait::long_) && (floating || is_common(target.dtype))) ||
             (target.op->has(Trait::long_backward) && target.direction == Direction::backward);
    case Regime::scalar:
      break;
  }
  return target.op->has(Trait::scalar) && target.dtype != DType::boolean &&
         (!floating || (takes(Type::f64) && target.dtype != DType::f64));
}

Draw::Regimes draw_regimes(const Target& target, Scale scale, Rng rng) {
  Draw::Regimes regimes = {target.regime};
  if (target.regime == Regime::ordinary || scale == Scale::tiny ||
      target.aim.kind != Aim::Kind::none) {
    return regimes;
  }
  // Layouts and sizes select a kernel's path, so they come most often. `long` is costly.
  std::vector<Regime> companions;
  for (const auto& [regime, weight] : {std::pair{Regime::layout, 8},
                                       {Regime::threshold, 8},
                                       {Regime::special, 2},
                                       {Regime::extreme, 2},
                                       {Regime::offset, 5},
                                       {Regime::scalar, 2},
                                       {Regime::long_, 1}}) {
    if (regime != target.regime && applies(target, regime)) {
      companions.insert(companions.end(), weight, regime);
    }
  }
  const std::int64_t count =
      choose(0, [](Rng& own) { return own.among({0, 0, 0, 0, 0, 0, 1, 1, 1, 2}); });
  for (std::int64_t added = 0; added < count && !companions.empty(); ++added) {
    const Regime regime = rng.among(companions);
    regimes.insert(regime);
    std::erase(companions, regime);
  }
  return regimes;
}

/// Multiples of 1/64 up to 2, which every floating dtype holds. A prime length keeps the pattern
/// from lining up with rows.
UpstreamPattern draw_pattern(const Draw& draw, Rng rng) {
  const bool long_sums = draw.in(Regime::long_);
  UpstreamPattern pattern;
  if (draw.op().has(Trait::several_outputs) && rng.percent(60)) {
    pattern.count = rng.among({2, 3, 8});
  }
  if (rng.percent(long_sums ? 35 : 8) && !draw.aimed()) {
    pattern.values = {rng.among({1.0, 1.0, -0.75, 0.125})};
    return pattern;
  }
  const bool same_signed = rng.percent(long_sums ? 85 : 10);
  pattern.values.resize(rng.among({7, 11, 13, 23, 37}));
  for (double& value : pattern.values) {
    value = static_cast<double>(rng.between(1, 128)) / 64;
    value *= same_signed ? 1.0 : rng.sign();
  }
  return pattern;
}

void add_tangents(Case& call, const Draw& draw, Rng rng) {
  for (const auto& [name, param, operand] : operands_of(call)) {
    if (wants_gradient(*param, *operand)) {
      operand->tangent =
          Array::of(operand->dtype, operand->shape, draw_pattern(draw, Rng(rng.next())).values);
    }
  }
}

Draft make_draft(const Generator& generator, const Target& target, Scale scale, Rng rng) {
  const Draw::Regimes regimes = draw_regimes(target, scale, Rng(rng.next()));
  const bool huge = rng.percent(2) && scale == Scale::nightly && target.op->has(Trait::huge) &&
                    target.dtype == DType::f32 && target.regime == Regime::long_;
  Draw draw(target, scale, regimes, Rng(rng.next()), huge);

  Draft draft;
  draft.call.op = target.op->name;
  draft.call.args = generator(draw);
  draft.call.then = std::move(draw.notes().then);
  draft.call.joins = std::move(draw.notes().joins);
  if (draw.backward()) {
    draft.pattern = draw_pattern(draw, Rng(rng.next()));
  }
  if (target.aim.kind == Aim::Kind::same_tensor) {
    repeat_a_tensor(draft.call, target, draw.notes());
  } else if (target.aim.kind == Aim::Kind::overlap) {
    overlap_a_source(draft.call, target.aim.which);
  } else if (target.aim.kind == Aim::Kind::one_gradient) {
    freeze_tensors(draft.call, [&](int number) { return number == target.aim.which; });
  }
  draft.reached = what_is_reached(draft.call, target.aim, draw.notes());
  draft.kept_values = draw.notes().keep_values;
  const Rng layout_rng(rng.next());
  if (draw.in(Regime::layout)) {
    scatter_layouts(draft, draw.notes(), layout_rng);
  } else if (draw.aims_at(Aim::Kind::shared_indices)) {
    share_indices(draft.call, target.aim.which, draw.notes(), layout_rng);
  }
  if (draft.upstream_layout && draft.upstream_layout->expanded) {
    draft.pattern->values.resize(1);
  }
  if (draw.in(Regime::threshold) && rng.percent(draw.past_grain() ? 85 : 25)) {
    draft.call.threads = rng.among({2, 2, 3, 4});
  } else if (draw.aimed() && draw.past_grain()) {
    draft.call.threads = 2;
  }
  if (draw.backward() && !draw.aimed() && !draw.tiny() && rng.percent(kPercentWithFrozenTensors)) {
    freeze_tensors(draft.call, [&](int /*number*/) { return rng.percent(50); });
  }
  if (target.direction == Direction::second) {
    add_tangents(draft.call, draw, Rng(rng.next()));
  }
  return draft;
}

Builder builder_of(const Target& target, std::uint64_t seed, Scale scale) {
  return [=, generator = generator_of(*target.op)] {
    return make_draft(generator, target, scale, Rng(seed));
  };
}

}  // namespace

bool Draft::operator==(const Draft& other) const {
  const UpstreamPattern mine = pattern.value_or(UpstreamPattern());
  const UpstreamPattern theirs = other.pattern.value_or(UpstreamPattern());
  return mine.values == theirs.values && mine.count == theirs.count &&
         upstream_layout == other.upstream_layout && call == other.call;
}

std::vector<Target> targets_of(const Signature& op) {
  if (op.kind != Kind::op) {
    return {};
  }
  std::vector<Target> targets;
  for (const DType dtype : op.dtypes) {
    for (const Direction direction : kAllDirections) {
      if (direction > last_direction(op, dtype)) {
        continue;
      }
      for (const Regime regime : kAllRegimes) {
        const Target target{&op, dtype, direction, regime};
        if (applies(target, regime)) {
          targets.push_back(target);
        }
      }
    }
  }
  return targets;
}

Draft draft_of(const Target& target, std::uint64_t seed, Scale scale) {
  return build(builder_of(target, seed, scale), seed);
}

Case complete(const Draft& draft, const Answer& answer) {
  Case test = draft.call;
  if (!draft.pattern) {
    return test;
  }
  for (const Expected& output : answer.outputs) {
    const bool is_gradient = output.name.starts_with("grad.");
    if (std::ssize(test.upstream) == draft.pattern->count || is_gradient ||
        !has_gradients(output.dtype)) {
      break;
    }
    Operand upstream{Array::of(output.dtype, output.shape, draft.pattern->values)};
    if (draft.upstream_layout) {
      lay_out(upstream, *draft.upstream_layout);
    }
    test.upstream.push_back(std::move(upstream));
  }
  return test;
}

Draft shrink(const Target& target, std::uint64_t seed, Scale scale, const StillFails& still_fails) {
  Draft small = shrink_choices(builder_of(target, seed, scale), seed, still_fails, kChoiceTries);
  return simplify(std::move(small), still_fails, kSimplifyTries);
}

}  // namespace assay::property
