#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/process/subject.hpp"

// What a subject's worker does besides plain runs, as the driver asks for it.
namespace assay::harness {

class Tensors;

/// One C argument of a valid call, made wrong.
struct Spoil {
  enum class Part : std::uint8_t {
    /// One of the C arguments that stand for a parameter: a list's pointer is 0, its length 1.
    slot,
    /// An entry of a list.
    entry,
    /// One of the out-pointers of a result.
    result,
  };

  /// Of the parameter or the result.
  std::string name;
  Part part;
  std::int64_t index;
  /// Empty: NULL.
  std::optional<std::int64_t> value;
};

/// Has the problem `unsupported` if the subject lacks `build_info`.
Outcome ask_for_build_info(Subject& subject);

/// Runs a case forward, then fills its tensors with `marker` and reads the results again.
Outcome run_and_overwrite(Subject& subject, const Case& test, double marker);

/// The name under which `run_and_overwrite` gives the second reading of a result.
std::string name_after_overwriting(const std::string& result);

/// Runs a case with a planted fault: the call writes to one of its inputs.
Outcome run_with_input_overwritten(Subject& subject, const Case& test);

/// Makes a call that should be refused. Any change to an argument counts as damage.
Outcome run_spoiled(Subject& subject, const Case& test, const std::optional<Spoil>& spoil);

/// Makes at least `calls` calls of many kinds. The outputs "calls", "handles" and "resident_bytes"
/// each hold a reading after a warm-up and one at the end.
Outcome soak(Subject& subject, std::int64_t calls);

/// The worker's side. Empty if the request is none of these.
std::optional<Outcome> answer_request(const Tensors& tensors, const Field& request);

}  // namespace assay::harness
