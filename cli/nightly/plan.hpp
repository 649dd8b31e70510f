#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands/check.hpp"

namespace assay::cli::nightly {

/// Work that follows a stage's checks, once the workers are idle.
struct Sequel {
  /// The most that it may use of the time that is left then.
  double share;
  /// The context has no subject and no reference. `build` is what the subject says of itself.
  /// Returns whether it came to its end.
  std::function<bool(const Session::Context& context, const Json& build)> run;
};

/// What a stage must get done before its time ends, or the nightly run does not pass.
enum class Duty : std::uint8_t {
  /// Every check but the laws and the sweeps, which only add to what the others show.
  all_checks,
  one_comparison,
  /// It needs more memory and time than a host may have.
  none,
};

/// One step of the nightly run, with fresh workers.
struct Stage {
  std::string name;
  /// The most that it may use of the time left. What it does not use goes to the later stages.
  double share;
  CheckFlags flags;
  std::function<std::vector<Check>(const CheckFlags&)> checks;
  Duty duty = Duty::all_checks;
  /// Off CUDA, all its checks may skip themselves.
  bool is_for_gpu = false;
  /// Goes round until its time is spent, and records no skips, because earlier stages had its
  /// checks.
  bool endless = false;
  /// With less time than this, it is not begun.
  std::chrono::seconds shortest{0};
  std::optional<Sequel> sequel;
};

/// The stages: those that judge, the shortest first, and then the benchmarks.
/// `night` has the subject, the seed and the jobs.
std::vector<Stage> plan(const CheckFlags& base);

}  // namespace assay::cli::nightly
