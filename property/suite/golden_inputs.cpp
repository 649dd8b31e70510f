#include "property/suite/golden_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/support/hash.hpp"
#include "property/draw/generate.hpp"

namespace assay::property {
namespace {

using Traits = std::set<std::string>;

constexpr int kCandidates = 400;
constexpr std::size_t kFewestPerDType = 6;
constexpr std::size_t kMostPerDType = 10;
// f32 is the dtype that every subject has, so it gets every trait.
constexpr std::size_t kMostInF32 = 24;
constexpr std::size_t kMostPerNarrowDType = 4;
constexpr std::size_t kSecondDerivatives = 2;
// A case costs about this many elements of storage before it has any.
constexpr double kOverheadElements = 60;
// Enough elements to tell one position from another.
constexpr std::int64_t kFullSize = 4;

bool is_enumeration(const Param& param) {
  return param.type == Type::flag || param.type == Type::dtype || param.name == "reduction" ||
         param.name.ends_with("mode");
}

void add_value_traits(const Array& array, Traits& finite, Traits& non_finite) {
  for (const double value : array.reals()) {
    if (!std::isfinite(value)) {
      non_finite.insert(std::isnan(value) ? "nan" : fmt::format("{}", value));
    } else if (value == 0 && std::signbit(value)) {
      finite.insert("negative zero");
    } else if (value != 0 && std::abs(value) < info(array.dtype).smallest_normal) {
      finite.insert("subnormal");
    }
  }
}

void add_argument_traits(const Param& param, const Value& value, Traits& traits) {
  const auto add = [&](const auto& what) { traits.insert(fmt::format("{} {}", param.name, what)); };
  if (param.optional) {
    add(std::holds_alternative<Absent>(value) ? "absent" : "present");
  }
  if (const auto size = list_size(value)) {
    add(fmt::format("with {} entries", std::min<std::size_t>(*size, 2)));
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    add(is_enumeration(param) ? *integer : std::clamp<std::int64_t>(*integer, -1, 2));
  } else if (const auto* real = std::get_if<double>(&value)) {
    const bool stands_out = *real == 0 || *real == 1 || !std::isfinite(*real);
    add(stands_out ? *real : std::copysign(2, *real));
  }
}

struct Candidate {
  Draft draft;
  Traits traits;
  double cost;
};

Candidate candidate_for(Draft draft) {
  Traits traits = traits_of(draft.call);
  if (draft.pattern && draft.pattern->count > 1) {
    traits.insert("several upstream gradients");
  }
  const double call_cost = kOverheadElements + static_cast<double>(input_elements(draft.call));
  const double cost = call_cost * static_cast<double>(draft.call.then.size() + 1);
  return {std::move(draft), std::move(traits), cost};
}

std::vector<Candidate> candidates_for(const Signature& op, DType dtype, Direction direction) {
  std::vector<Target> targets = targets_of(op);
  std::erase_if(targets, [&](const Target& target) {
    return target.dtype != dtype || target.direction != direction ||
           (target.regime != Regime::ordinary && target.regime != Regime::special);
  });
  std::vector<Candidate> candidates;
  for (int index = 0; !targets.empty() && index < kCandidates; ++index) {
    const std::uint64_t seed = stable_hash(fmt::format("{} {} {}", op.name, name_of(dtype), index));
    Draft draft = draft_of(targets[index % targets.size()], seed, Scale::tiny);
    if (draft.call.dtype() == dtype) {
      candidates.push_back(candidate_for(std::move(draft)));
    }
  }
  return candidates;
}

/// Traits that no chosen case has count most; repeating the plain ones still counts a little.
double merit(const Candidate& candidate, const Traits& covered) {
  double gain = 0;
  for (const std::string& trait : candidate.traits) {
    const bool plain = trait.ends_with("in a plain case");
    if (!covered.contains(trait)) {
      gain += plain ? 2 : 1;
    } else if (plain) {
      gain += 0.01;
    }
  }
  return gain / std::sqrt(candidate.cost);
}

void choose(std::vector<Candidate> candidates, std::size_t most, Reference& reference,
            std::vector<Case>& inputs) {
  Traits covered;
  for (std::size_t chosen = 0; chosen < most && !candidates.empty();) {
    const auto best = std::ranges::max_element(
        candidates, {}, [&](const Candidate& candidate) { return merit(candidate, covered); });
    if (chosen >= kFewestPerDType && std::ranges::includes(covered, best->traits)) {
      return;
    }
    const Answer answer = reference.answer(best->draft.call, Effort::quick, best->draft.pattern);
    if (!answer.rejected) {
      inputs.push_back(complete(best->draft, answer));
      covered.merge(best->traits);
      ++chosen;
    }
    candidates.erase(best);
  }
}

}  // namespace

Traits traits_of(const Case& test) {
  Traits traits;
  Traits non_finite;
  Traits settings = {test.then.empty() ? "one call" : "a trajectory"};
  std::int64_t largest = 0;
  const auto inputs = operands_of(test);
  for (const auto& [name, param, operand] : inputs) {
    if (param == nullptr) {
      continue;
    }
    add_value_traits(operand->grad ? *operand->grad : *operand, traits, non_finite);
    largest = std::max(largest, operand->size());
    traits.insert(operand->size() == 0
                      ? "empty"
                      : fmt::format("rank {}", std::min<std::int64_t>(operand->rank(), 3)));
    if (operand->dtype != test.dtype()) {
      traits.insert(fmt::format("{} of another dtype", param->name));
    }
    if (param->differentiable && is_float(operand->dtype)) {
      settings.insert(fmt::format("floating {}", param->name));
    }
  }

  const bool plain = non_finite.empty() && !traits.contains("empty") &&
                     !traits.contains("subnormal") && !traits.contains("negative zero");
  // Infinities of both signs give NaN too, so each kind counts only on its own.
  if (non_finite.size() == 1) {
    traits.merge(non_finite);
  }

  if (!test.joins.empty()) {
    settings.insert("a late parameter");
  }
  for (const auto& [name, value] : test.args) {
    add_argument_traits(*test.signature().find_param(name), value, settings);
  }
  // A special value or an empty tensor hides what an argument does: each setting needs a plain case
  // too.
  for (const std::string& setting : settings) {
    if (plain && (inputs.empty() || largest >= kFullSize)) {
      traits.insert(setting + " in a plain case");
    }
  }
  traits.merge(settings);
  return traits;
}

std::vector<Case> golden_inputs(const Signature& op, Reference& reference) {
  std::vector<Case> inputs;
  for (const DType dtype : op.dtypes) {
    // A backward case is judged forward too.
    const Direction last = last_direction(op, dtype);
    const std::size_t most = dtype == DType::f32 ? kMostInF32 : kMostPerDType;
    choose(candidates_for(op, dtype, std::min(last, Direction::backward)),
           is_common(dtype) || dtype == op.dtypes.front() ? most : kMostPerNarrowDType, reference,
           inputs);
    if (last == Direction::second) {
      choose(candidates_for(op, dtype, last), kSecondDerivatives, reference, inputs);
    }
  }
  return inputs;
}

}  // namespace assay::property
