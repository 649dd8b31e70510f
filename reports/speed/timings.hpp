#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/support/files.hpp"

namespace assay::reports {

inline constexpr std::string_view kTimingsFile = "benchmarks.json";
inline constexpr int kTimingsFormat = 1;

/// The side of a benchmark that is the library under test. The others are its peers.
inline constexpr std::string_view kSubjectSide = "assay";

/// The counters that hold a repetition's `controls`.
inline constexpr std::array<std::string_view, 2> kControlCounters = {"core_control",
                                                                     "memory_control"};

/// The key of one of the `settings` in the file's context.
std::string setting_key(std::string_view name);

/// The repetitions of one side of a benchmark. Those of all its sides are paired by round.
struct Timing {
  /// For one call or step.
  std::vector<double> seconds;
  /// What two fixed pieces of work took beside each repetition, which shows how fast the machine
  /// was. Empty where that was not measured.
  std::array<std::vector<double>, kControlCounters.size()> controls;
  /// Such as "bytes_per_second", "flops_per_second", "items_per_second", "peak_bytes" and
  /// "instructions": the median over the repetitions.
  std::map<std::string, double> counters;
};

/// By side: "assay", "aten", "pytorch"...
using Sides = std::map<std::string, Timing, std::less<>>;

/// What benchmarks.json holds.
struct Timings {
  /// The name of the processor, or of the GPU.
  std::string hardware;
  /// What else decides the times, such as "tf32".
  std::map<std::string, std::string> settings;
  /// By name, such as "op/gelu/realistic".
  std::map<std::string, Sides> benchmarks;

  /// Null if that side of that benchmark was not timed.
  [[nodiscard]] const Timing* find(std::string_view benchmark, std::string_view side) const;
};

/// Empty if the run's folder has no benchmarks.json. Throws an Error that names the file if that is
/// damaged or of a newer format.
std::optional<Timings> read_timings(const harness::Path& folder);

}  // namespace assay::reports
