#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/case.hpp"
#include "harness/status.hpp"

namespace assay::harness {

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

  /// Keeps the first failure.
  void fail(std::string new_cause, std::string new_message) {
    if (!is_failure(status)) {
      status = Status::fail;
      cause = std::move(new_cause);
      message = std::move(new_message);
    }
  }
};

/// The forward verdict, then the backward one, of those that could be reached.
using Verdicts = std::vector<Verdict>;

}  // namespace assay::harness
