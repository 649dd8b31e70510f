#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/judge/status.hpp"
#include "harness/support/field.hpp"

namespace assay::harness {

struct Output {
  std::string name;
  Array values;
};

/// Why a subject gave no outputs, or no gradients. A call that it refused has the status `fail`.
struct Problem {
  Status status;
  Direction direction;
  std::string message;
};

/// Copies between host and device, or waits of the host, of one kind in one place.
struct Transfer {
  /// "forward", "backward" or "optimizer".
  std::string phase;
  /// "upload", "download" or "wait".
  std::string kind;
  /// What made it, such as "aten::item".
  std::string source;
  std::int64_t count = 1;
};

/// What a subject did with a case.
struct Outcome {
  /// Named as in an Answer.
  std::vector<Output> outputs;
  std::optional<Problem> problem;
  /// What the call did that it must not: changed inputs, overwritten guards, leaked handles.
  std::vector<std::string> damage;
  /// Empty: not observed, as on the CPU or by a subject without an observer.
  std::optional<std::vector<Transfer>> transfers;
  /// The names of the outputs that were not on the subject's device.
  std::vector<std::string> misplaced;
  /// The device no longer works in this process, so the worker must be replaced.
  bool device_lost = false;

  /// Null if there is none of that name.
  [[nodiscard]] const Array* find(std::string_view name) const;
};

/// "grad.weight".
std::string gradient_name(std::string_view argument);

/// "second.weight", or "second.upstream[0]".
std::string second_derivative_name(std::string_view argument);

/// `backward` for the gradients that a case's upstream asks for, `second` for their derivatives,
/// and `forward` for all other outputs.
Direction direction_of_output(const Case& test, std::string_view output_name);

Outcome outcome_from_json(const Field& field);
Json outcome_to_json(const Outcome& outcome);

}  // namespace assay::harness
