#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/judge/status.hpp"

namespace assay::harness {

/// How a library with a known fault computes, so that the reference can bound what that gives.
struct FaultModel {
  /// It holds every step in the case's narrowest dtype, or f64 in f32.
  bool stepwise = false;
  /// The name of the formula that it takes for the op's. Empty: the op's own.
  std::string as_if;

  [[nodiscard]] bool is_given() const { return stepwise || !as_if.empty(); }
  bool operator==(const FaultModel&) const = default;
};

/// One way in which a comparison failed. A known finding has to cover each of them.
struct Symptom {
  /// As a verdict's cause: "grad.t values", "result shape", "refused".
  std::string cause;
  /// The rest is for wrong elements alone: how many there are.
  std::int64_t wrong = 0;
  /// The largest error among them, as a share of the wanted value or, where that is smaller, of the
  /// element's bound over the dtype's eps. Those that are `non_finite` do not count.
  double relative_error = 0;
  /// The largest error among them in bounds, or for an exact output in units in the last place.
  double ratio = 0;
  /// All of them should be NaN, infinite, zero by underflow, subnormal or near the range's end.
  bool at_edge = false;
  /// For grading, of those that should be values of an ordinary size: how many are off by a few
  /// bits, how many by more, and the largest error of these in the dtype's eps.
  std::int64_t near = 0;
  std::int64_t far = 0;
  double far_error_in_eps = 0;
  /// How many of them are NaN or infinite, or should be, and the largest difference among the rest.
  std::int64_t non_finite = 0;
  double absolute_error = 0;
  /// Those that explain it. Only `mark_models` finds that out.
  std::vector<FaultModel> models;
  /// Filled by `Verdict::fail`.
  std::string message;
};

/// Sums over the elements of an output whose errors can be told from rounding, each error in units
/// of what a sound kernel's is. They add up over cases.
struct ErrorSums {
  std::string output;
  double count = 0;
  /// Positive away from zero.
  double signed_errors = 0;
  double squared_errors = 0;
  /// How far a sound kernel's rounding may move `signed_errors` all one way.
  double slack = 0;
};

/// One comparison: a case judged in one direction.
struct Verdict {
  Direction direction = Direction::forward;
  Status status = Status::pass;
  /// What kind of thing went wrong, without figures. Failures are grouped and shrunk by it.
  std::string cause;
  std::string message;
  /// The largest error among the elements that held, as a share of its bound.
  double worst_ratio = 0;
  std::int64_t elements = 0;
  /// Elements whose bound is too wide to mean anything, or that the mathematics leaves undefined.
  std::int64_t unjudged = 0;
  /// Host transfers and waits, allowed or not. Empty: not observed.
  std::optional<std::int64_t> transfers;
  /// Every failure that `fail` was told of. A verdict that was made failed has none.
  std::vector<Symptom> symptoms;
  /// Of the outputs that passed, and of those that `mark_models` measured against a model.
  std::vector<ErrorSums> errors;
  /// The largest error of a floating element, right or wrong, as ulp_error.hpp measures it. Typed
  /// values give none.
  std::optional<double> ulp;

  /// The first failure gives the cause and the message.
  void fail(Symptom symptom, std::string new_message) {
    if (!is_failure(status)) {
      status = Status::fail;
      cause = symptom.cause;
      message = new_message;
    }
    symptom.message = std::move(new_message);
    symptoms.push_back(std::move(symptom));
  }

  void fail(std::string new_cause, std::string new_message) {
    fail(Symptom{std::move(new_cause)}, std::move(new_message));
  }
};

/// One for each direction that could be reached, in their order.
using Verdicts = std::vector<Verdict>;

}  // namespace assay::harness
