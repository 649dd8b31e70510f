#include "harness/judge/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/case/output_names.hpp"
#include "harness/case/sample.hpp"
#include "harness/judge/error_statistics.hpp"
#include "harness/judge/residency.hpp"
#include "harness/judge/rules.hpp"
#include "harness/judge/symptom.hpp"
#include "harness/judge/ulp_error.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

// An element whose bound exceeds this share of its tensor's largest value says next to nothing.
constexpr double kWidestUsefulBound = 0.1;
// Around zero, a bound of this many smallest normals is still as tight as a bound gets.
constexpr double kFloorInSmallestNormals = 64;

double widest_useful_bound(DType dtype, const Reals& wanted) {
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) {
      largest = std::max(largest, std::abs(value));
    }
  }
  return std::max(kWidestUsefulBound * largest,
                  kFloorInSmallestNormals * info(dtype).smallest_normal);
}

struct ElementVerdict {
  bool holds;
  double ratio = 0;
};

ElementVerdict judge_real(double got, double want, double bound, const Expected& expected) {
  if (std::isinf(bound)) {
    return {true};
  }
  if (std::isnan(bound)) {
    return {!std::isfinite(got)};
  }
  if (std::isnan(want) || std::isnan(got)) {
    return {std::isnan(want) && std::isnan(got)};
  }
  if (got == want) {
    return {!expected.signed_zeros || std::signbit(got) == std::signbit(want)};
  }
  if (std::isinf(got) && std::isfinite(want)) {
    const double farthest = want + std::copysign(bound, got);
    return {round_to(expected.dtype, farthest) == got};
  }
  const double error = std::abs(got - want);
  return {error <= bound, error / bound};
}

std::string describe_element(const Expected& expected, const Array& got, std::int64_t index) {
  const double bound = expected.bound ? expected.bound->real(index) : 0;
  const bool has_margin = bound > 0 && std::isfinite(expected.want.real(index));
  const std::string where = place({expected.dtype, expected.shape},
                                  expected.sample.empty() ? index : expected.sample[index]);
  return fmt::format("{}{}: got {}, want {}{}", expected.name, where, got.text(index),
                     expected.want.text(index), has_margin ? fmt::format(" ± {:.2g}", bound) : "");
}

bool judge_metadata(const Expected& expected, const Array& got, Verdict& verdict) {
  if (got.dtype != expected.dtype) {
    verdict.fail(stem(expected.name) + " dtype",
                 fmt::format("{}: got dtype {}, want {}", expected.name, name_of(got.dtype),
                             name_of(expected.dtype)));
  } else if (got.shape != expected.shape) {
    verdict.fail(stem(expected.name) + " shape",
                 fmt::format("{}: got shape {}, want {}", expected.name, format_shape(got.shape),
                             format_shape(expected.shape)));
  }
  return got.dtype == expected.dtype && got.shape == expected.shape;
}

void judge_missing(const Expected& expected, Verdict& verdict) {
  // No gradient at all is how autograd says that an input was not used.
  if (verdict.direction != Direction::forward) {
    Verdict as_zeros;
    judge_output(expected, Array::zeros(expected.dtype, expected.shape), as_zeros);
    if (as_zeros.status == Status::pass) {
      return;
    }
  }
  verdict.fail(stem(expected.name) + " missing", expected.name + " is missing");
}

/// A subject that knows no `requires_grad` gives every gradient.
bool is_of_frozen_tensor(const Case& test, const std::string& output) {
  return std::ranges::any_of(operands_of(test), [&](const Named<const Operand>& input) {
    return input.operand->frozen && output == gradient_name(input.name);
  });
}

void judge_against_answer(const Case& test, const Answer& answer, const Outcome& outcome,
                          Verdict& verdict) {
  for (const Expected& expected : answer.outputs) {
    if (direction_of_output(test, expected.name) != verdict.direction) {
      continue;
    }
    const Array* got = outcome.find(expected.name);
    if (got == nullptr) {
      judge_missing(expected, verdict);
    } else if (!expected.rule) {
      judge_output(expected, *got, verdict);
    } else if (judge_metadata(expected, *got, verdict)) {
      verdict.elements += got->size();
      if (const auto violation = violation_of_rule(test, expected, outcome)) {
        verdict.fail(stem(expected.name) + " values", expected.name + *violation);
      }
    }
  }
  for (const Output& output : outcome.outputs) {
    if (direction_of_output(test, output.name) == verdict.direction &&
        std::ranges::find(answer.outputs, output.name, &Expected::name) == answer.outputs.end() &&
        !is_of_frozen_tensor(test, output.name)) {
      verdict.fail(stem(output.name) + " extra", output.name + " should not be there");
    }
  }
}

double typed_bound(const TypedWant& typed, DType dtype, double want) {
  if (!std::isfinite(want)) {
    return 0;
  }
  // The nearest value of the dtype is right however small the tolerance.
  const double nearest = is_float(dtype) ? round_to(dtype, want) : want;
  const double rounding = std::isfinite(nearest) ? std::abs(nearest - want) : 0;
  return std::max(rounding, typed.atol + (typed.rtol * std::abs(want)));
}

Expected expected_from_typed(const std::string& name, const TypedWant& typed, const Array& got) {
  const Array& values = typed.values.at(name);
  const Reals bounds =
      mapped(values.reals(), [&](double value) { return typed_bound(typed, got.dtype, value); });
  const std::int64_t size = got.size();
  Array want{values.dtype, {size}, values.bytes};
  want.bytes.resize(size * info(want.dtype).item_size);
  repeat_prefix(want.bytes, values.bytes.size());
  return {name, got.dtype, got.shape, std::move(want), Array::of(DType::f64, {size}, bounds)};
}

void judge_against_typed(const Case& test, const TypedWant& typed, const Outcome& outcome,
                         Verdict& verdict) {
  for (const auto& [name, values] : typed.values) {
    if (direction_of_output(test, name) != verdict.direction) {
      continue;
    }
    const Array* got = outcome.find(name);
    if (got == nullptr) {
      verdict.fail(stem(name) + " missing", name + " is missing");
    } else if (values.size() > got->size() || (values.size() == 0 && got->size() > 0)) {
      verdict.fail(stem(name) + " shape", fmt::format("{}: got shape {}, want {} values", name,
                                                      format_shape(got->shape), values.size()));
    } else {
      judge_output(expected_from_typed(name, typed, *got), *got, verdict);
    }
  }
}

Verdict verdict_on_problem(const Problem& problem, Direction direction) {
  const bool refused = problem.status == Status::fail;
  return {direction, problem.status, refused ? "refused" : std::string(name_of(problem.status)),
          refused ? "refused a valid call: " + problem.message : problem.message};
}

Verdicts judge_directions(const Case& test, const Outcome& outcome,
                          const std::function<void(Verdict&)>& judge_outputs) {
  const std::optional<Problem>& problem = outcome.problem;
  // A destination that overlaps a source is refused, or right.
  if (problem && problem->status == Status::fail && has_overlap(test)) {
    return {Verdict()};
  }
  Verdicts verdicts;
  for (const Direction direction : kAllDirections) {
    // The derivative of a wrong gradient would be the same fault again.
    if (direction > test.direction() || (direction == Direction::second && !verdicts.empty() &&
                                         is_failure(verdicts.back().status))) {
      break;
    }
    if (problem && direction >= problem->direction) {
      // A failure in forward is not a second one in backward.
      if (direction == problem->direction || !is_failure(problem->status)) {
        verdicts.push_back(verdict_on_problem(*problem, direction));
      }
    } else if (!problem || problem->status <= Status::fail) {
      // First, so that wrong values, which a known finding may excuse, cannot hide a transfer.
      judge_residency(test, outcome, verdicts.emplace_back(direction));
      judge_outputs(verdicts.back());
    }
  }
  if (!outcome.damage.empty()) {
    verdicts.back().fail("damage", outcome.damage.front());
  }
  return verdicts;
}

}  // namespace

void judge_elements(const Expected& expected, const Array& got, Verdict& verdict) {
  const std::int64_t size = got.size();
  verdict.elements += size;
  // Equal bits are right whatever they stand for.
  if (!expected.bound && got.dtype == expected.want.dtype && got.bytes == expected.want.bytes) {
    if (is_float(got.dtype) && size > 0) {
      verdict.ulp = verdict.ulp.value_or(0);
    }
    return;
  }
  const Reals values = got.reals();
  const Reals wanted = expected.want.reals();
  const Reals bounds = expected.bound ? expected.bound->reals() : Reals(size);
  const Reals spreads = expected.spread ? expected.spread->reals() : Reals();
  const bool are_integers = !is_float(got.dtype) && !is_float(expected.want.dtype);
  const double widest_useful = expected.bound ? widest_useful_bound(expected.dtype, wanted) : 0;
  Symptom symptom{.at_edge = true};
  std::optional<std::int64_t> first_wrong;
  std::optional<std::int64_t> first_non_finite;
  std::optional<ErrorStatistics> statistics;
  if (expected.spread) {
    statistics.emplace(expected);
  }
  for (std::int64_t index = 0; index < size; ++index) {
    const double value = values[index];
    const double want = wanted[index];
    const double bound = bounds[index];
    const ElementVerdict element =
        are_integers && bound == 0
            ? ElementVerdict{got.integer(index) == expected.want.integer(index)}
            : judge_real(value, want, bound, expected);
    verdict.unjudged += bound > widest_useful ? 1 : 0;
    if (bound <= widest_useful) {
      verdict.ulp = std::max(verdict.ulp, error_in_ulp(expected.dtype, value, want, bound));
    }
    if (element.holds) {
      verdict.worst_ratio = std::max(verdict.worst_ratio, element.ratio);
      if (statistics && std::isfinite(bound)) {
        statistics->add(value, want, spreads[index]);
      }
      continue;
    }
    add_wrong_element(symptom, expected.dtype, value, want, bound);
    first_wrong = first_wrong.value_or(index);
    if (!std::isfinite(value) || !std::isfinite(want)) {
      first_non_finite = first_non_finite.value_or(index);
    }
  }
  if (first_wrong) {
    symptom.cause = stem(expected.name) + (first_non_finite ? " non-finite" : " values");
    verdict.fail(symptom, fmt::format("{}; {} of {} elements wrong",
                                      describe_element(expected, got,
                                                       first_non_finite.value_or(*first_wrong)),
                                      symptom.wrong, size));
  } else if (statistics) {
    statistics->conclude(verdict);
  }
}

void judge_output(const Expected& expected, const Array& got, Verdict& verdict) {
  if (!judge_metadata(expected, got, verdict)) {
    return;
  }
  if (expected.sample.empty()) {
    judge_elements(expected, got, verdict);
  } else {
    judge_elements(expected, picked(got, expected.sample), verdict);
  }
}

Verdicts judge(const Case& test, const Answer& answer, const Outcome& outcome) {
  return judge_directions(test, outcome, [&](Verdict& verdict) {
    judge_against_answer(test, answer, outcome, verdict);
  });
}

Verdicts judge(const Case& test, const TypedWant& want, const Outcome& outcome) {
  Verdicts verdicts = judge_directions(test, outcome, [&](Verdict& verdict) {
    judge_against_typed(test, want, outcome, verdict);
    // Typed values have too few digits to measure by.
    verdict.ulp.reset();
  });
  // A direction for which nothing was typed has not been compared.
  std::erase_if(verdicts, [&](const Verdict& verdict) {
    const auto is_typed = [&](const auto& entry) {
      return direction_of_output(test, entry.first) == verdict.direction;
    };
    return verdict.status == Status::pass && std::ranges::none_of(want.values, is_typed);
  });
  return verdicts;
}

const Verdict* first_failure(const Verdicts& verdicts) {
  const auto found = std::ranges::find_if(verdicts, is_failure, &Verdict::status);
  return found == verdicts.end() ? nullptr : &*found;
}

}  // namespace assay::harness
