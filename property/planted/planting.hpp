#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/run/jobs.hpp"
#include "harness/run/session.hpp"
#include "harness/support/files.hpp"
#include "property/planted/planted_fault.hpp"

namespace assay::planted {

/// Why planted faults of one kind cannot be caught in some ops.
struct Explanation {
  std::vector<std::string> ops;
  /// Globs over the faults' names.
  std::vector<std::string> faults;
  /// The fault cannot change what the op returns. That is checked, as far as the cases go.
  bool no_effect;
  std::string reason;
  /// The names of the subjects that it holds for. Empty: all.
  std::vector<std::string> subjects;
};

std::vector<Explanation> read_explanations(const Path& path);

struct FaultResult {
  enum class Kind : std::uint8_t { caught, no_effect, explained, survived };

  const Signature* op;
  std::string fault;
  FaultKind fault_kind;
  Kind kind;
  /// The check that caught it, or why none did.
  std::string detail;
};

/// Plants the op's faults of these kinds one at a time, and runs its checks until one fails. Throws
/// an Error if they fail without a fault.
std::vector<FaultResult> plant_all(Job& job, const Signature& op, const std::vector<Check>& checks,
                                   const Settings& settings, const std::vector<FaultKind>& kinds,
                                   const std::vector<Explanation>& explanations);

}  // namespace assay::planted
