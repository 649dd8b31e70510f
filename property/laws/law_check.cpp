#include "property/laws/law_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/case/output_names.hpp"
#include "harness/judge/grading.hpp"
#include "harness/judge/residency.hpp"
#include "harness/judge/rules.hpp"
#include "property/draw/domain.hpp"

namespace assay::property::laws {
namespace {

std::int64_t position_of(const Counterpart& counterpart, std::int64_t index) {
  return counterpart.positions ? (*counterpart.positions)[index] : index;
}

void require_fit(const Array& whole, const Counterpart& counterpart) {
  if (!counterpart.positions) {
    require_shape(counterpart.values, whole.shape);
    return;
  }
  const auto is_outside = [&](std::int64_t position) { return position >= whole.size(); };
  if (std::ssize(*counterpart.positions) != counterpart.values.size() ||
      std::ranges::any_of(*counterpart.positions, is_outside)) {
    throw ShapeMismatch(fmt::format("{}: a part of shape {} does not fit into {}", counterpart.name,
                                    format_shape(counterpart.values.shape),
                                    format_shape(whole.shape)));
  }
}

/// The indices of the counterpart's values that differ. All NaNs are alike, and so are both zeros.
Integers differing(const Array& whole, const Counterpart& counterpart) {
  const Array& values = counterpart.values;
  Integers indices;
  for (std::int64_t index = 0, size = values.size(); index < size; ++index) {
    const std::int64_t position = position_of(counterpart, index);
    const double first = whole.real(position);
    const double second = values.real(index);
    const bool same = is_float(values.dtype)
                          ? first == second || (std::isnan(first) && std::isnan(second))
                          : whole.integer(position) == values.integer(index);
    if (!same) {
      indices.push_back(index);
    }
  }
  return indices;
}

/// The distance of two unequal values as a share of twice the bound; over 1 if they disagree.
double disagreement(DType dtype, double first, double second, double bound) {
  if (std::isnan(bound)) {
    return std::isfinite(first) || std::isfinite(second) ? kInfinity : 0;
  }
  if (bound == 0 || std::isnan(first) || std::isnan(second)) {
    return kInfinity;
  }
  // A value that has just overflowed is next to the largest one.
  const double largest = info(dtype).largest;
  const double distance =
      std::abs(std::clamp(first, -largest, largest) - std::clamp(second, -largest, largest));
  return distance / 2 / bound;
}

/// The outcome with the counterpart in the place of the elements that it stands for.
Outcome patched(Outcome outcome, const Counterpart& counterpart) {
  if (counterpart.source != nullptr) {
    return *counterpart.source;
  }
  Array& whole = std::ranges::find(outcome.outputs, counterpart.name, &Output::name)->values;
  for (std::int64_t index = 0; index < counterpart.values.size(); ++index) {
    whole.copy_element(position_of(counterpart, index), counterpart.values, index);
  }
  return outcome;
}

const Expected& expected_in(const Answer& answer, const std::string& name) {
  const auto found = std::ranges::find(answer.outputs, name, &Expected::name);
  if (found == answer.outputs.end()) {
    throw ShapeMismatch(name + " should not be there");
  }
  return *found;
}

void add_absent_gradients(const Case& call, Outcome& outcome) {
  for (const auto& [name, param, operand] : operands_of(call)) {
    if (param != nullptr && param->differentiable && is_float(operand->dtype) &&
        outcome.find(gradient_name(name)) == nullptr) {
      outcome.outputs.push_back(
          {gradient_name(name), Array::zeros(operand->dtype, operand->shape)});
    }
  }
}

}  // namespace

Outcome LawCheck::run(const Case& call) {
  Outcome outcome = subject_->run(call);
  require_clean(call, outcome);
  if (!call.upstream.empty()) {
    add_absent_gradients(call, outcome);
  }
  return outcome;
}

Operand LawCheck::result_of(std::string op, Arguments args) {
  return {output(run({.op = std::move(op), .args = std::move(args), .threads = test_->threads}),
                 "result")};
}

void LawCheck::require_clean(const Case& call, const Outcome& outcome) {
  Verdict forward{Direction::forward};
  Verdict backward{Direction::backward};
  judge_residency(call, outcome, forward);
  judge_residency(call, outcome, backward);
  const Verdict& residency = is_failure(forward.status) ? forward : backward;
  if (!outcome.problem && outcome.damage.empty() && !is_failure(residency.status)) {
    return;
  }
  const std::string where =
      call == *test_ ? "" : fmt::format("\nin {}  {}", call.op, describe_arguments(call));
  if (is_failure(residency.status)) {
    stop({residency.direction, Status::fail, residency.cause, residency.message + where});
  }
  if (!outcome.damage.empty()) {
    stop({call.direction(), Status::fail, "damage", outcome.damage.front() + where});
  }
  const auto& [status, direction, message] = *outcome.problem;
  if (status == Status::fail) {
    answer_for(call, Effort::quick);
    stop({direction, status, "refused", "refused a valid call: " + message + where});
  }
  stop({direction, status, std::string(name_of(status)),
        is_failure(status) ? message + where : message});
}

const Array& LawCheck::output(const Outcome& outcome, const std::string& name) {
  const Array* found = outcome.find(name);
  if (found == nullptr) {
    stop({direction_of_output(*test_, name), Status::fail, stem(name) + " missing",
          name + " is missing"});
  }
  return *found;
}

Answer LawCheck::answer_for(const Case& call, Effort effort) {
  Answer answer = reference_->answer(call, effort);
  if (answer.rejected) {
    throw InvalidCase(fmt::format("this is no valid call of {}: {}", call.op, *answer.rejected));
  }
  return answer;
}

const Answer& LawCheck::answer(Effort effort) {
  if (!answers_.contains(effort)) {
    answers_.emplace(effort, answer_for(*test_, effort));
  }
  return answers_.at(effort);
}

void LawCheck::compare(const Outcome& own, const Counterpart& counterpart, std::string_view how) {
  const Array& whole = output(own, counterpart.name);
  require_fit(whole, counterpart);
  Verdict found;
  if (whole.dtype != counterpart.values.dtype) {
    found.fail(stem(counterpart.name) + " dtype",
               fmt::format("{}: got dtype {}, but {} {}", counterpart.name, name_of(whole.dtype),
                           name_of(counterpart.values.dtype), how));
  } else if (!differing(whole, counterpart).empty()) {
    found = compare_within_bounds(own, counterpart, how, Effort::quick);
    if (is_failure(found.status)) {
      found = compare_within_bounds(own, counterpart, how, Effort::thorough);
    }
  }
  Verdict& total = verdict(direction_of_output(*test_, counterpart.name));
  total.elements += counterpart.values.size();
  total.unjudged += found.unjudged;
  total.worst_ratio = std::max(total.worst_ratio, found.worst_ratio);
  if (is_failure(found.status)) {
    total.fail(found.cause, found.message);
  }
}

void LawCheck::compare_all(const Outcome& own, const Outcome& other, std::string_view how) {
  for (const Output& mine : own.outputs) {
    output(other, mine.name);
  }
  for (const auto& [name, values] : other.outputs) {
    compare(own, {.name = name, .values = values, .source = &other}, how);
  }
}

Verdict LawCheck::compare_within_bounds(const Outcome& own, const Counterpart& counterpart,
                                        std::string_view how, Effort effort) {
  const std::string& name = counterpart.name;
  const Expected& expected = expected_in(answer(effort), name);
  const Array& whole = *own.find(name);
  require_shape(whole, expected.shape);
  Verdict found;
  if (expected.rule && whole.dtype == expected.dtype) {
    // Where several answers are right, two agree if both are.
    if (const auto violation = violation_of_rule(*test_, expected, own)) {
      found.fail(stem(name) + " values", name + *violation);
    } else if (const auto other = violation_of_rule(*test_, expected, patched(own, counterpart))) {
      found.fail(stem(name) + " values", fmt::format("{}, {}{}", how, name, *other));
    }
    return found;
  }
  Symptom symptom{stem(name) + " values"};
  std::string message;
  for (const std::int64_t index : differing(whole, counterpart)) {
    const std::int64_t position = position_of(counterpart, index);
    const double bound = expected.bound ? expected.bound->real(position) : 0;
    if (std::isinf(bound)) {
      ++found.unjudged;
      continue;
    }
    const double ratio =
        disagreement(whole.dtype, whole.real(position), counterpart.values.real(index), bound);
    if (!(ratio > 1)) {
      found.worst_ratio = std::max(found.worst_ratio, ratio);
      continue;
    }
    count_disagreement(symptom, whole.dtype, whole.real(position), counterpart.values.real(index),
                       bound);
    if (message.empty()) {
      message =
          fmt::format("{}{}: got {}, but {} {}; the reference has {} ± {:.2g}", name,
                      place(whole, position), whole.text(position), counterpart.values.text(index),
                      how, expected.want.text(position), bound);
    }
  }
  if (!message.empty()) {
    found.fail(std::move(symptom), std::move(message));
  }
  return found;
}

Verdict& LawCheck::verdict(Direction direction) {
  return verdicts_.try_emplace(direction, Verdict{direction}).first->second;
}

void LawCheck::stop(const Verdict& reason) {
  // What has held so far is only a part of the law, so it is no pass.
  std::erase_if(verdicts_, [](const auto& entry) { return !is_failure(entry.second.status); });
  verdicts_.try_emplace(reason.direction, reason);
  throw Stopped();
}

Verdicts LawCheck::verdicts() const {
  const auto all = std::views::values(verdicts_);
  return {all.begin(), all.end()};
}

double weighted_bound(const Answer& answer, const std::string& name, const Reals& weights) {
  const Expected& expected = expected_in(answer, name);
  if (element_count(expected.shape) != std::ssize(weights)) {
    throw ShapeMismatch(fmt::format("{}: want shape {}", name, format_shape(expected.shape)));
  }
  double total = 0;
  for (std::int64_t index = 0; expected.bound && index < std::ssize(weights); ++index) {
    if (weights[index] != 0) {
      total += std::abs(weights[index]) * expected.bound->real(index);
    }
  }
  return std::isnan(total) ? kInfinity : total;
}

}  // namespace assay::property::laws
