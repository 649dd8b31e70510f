#pragma once

#include <span>

#include "perf/timing/timed_subject.hpp"

namespace assay::perf {

/// Enough for the test of `assay compare` to single out one benchmark among hundreds.
inline constexpr int kDefaultRounds = 24;

/// A timed subject whose checks have run, and where a problem that only shows now is recorded.
struct Entrant {
  TimedSubject* timed;
  /// Its subject and reference are not used.
  Session::Context context;
  /// Where its benchmarks.json goes, and what its subject says of itself.
  Path folder;
  const Json* build;
};

/// Is told the share that is done.
using RoundsProgress = std::function<void(double, const Benchmark&)>;

/// Times the admitted benchmarks until the rounds are over, or the first entrant's context says
/// stop; then it returns false. It writes what was measured, also before an exception leaves it.
/// In a round, all sides of all entrants take one benchmark after each other. The entrants must
/// have the same benchmarks.
bool time_rounds(std::span<const Entrant> entrants, int rounds, const RoundsProgress& on_progress);

}  // namespace assay::perf
