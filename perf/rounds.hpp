#pragma once

#include <span>

#include "perf/contender.hpp"

namespace assay::perf {

/// Enough for the test of `assay compare` to single out one benchmark among hundreds.
inline constexpr int kDefaultRounds = 12;

/// A contender whose checks have run, and where a problem that only shows now is recorded.
struct Entrant {
  Contender* contender;
  /// Its subject and reference are not used.
  Session::Context context;
};

/// Times every admitted benchmark `rounds` times, or until the first entrant's context says stop.
/// In a round, all sides of all entrants take one benchmark after each other. The entrants must
/// have the same benchmarks. `on_progress` is told the share that is done.
void time_rounds(std::span<const Entrant> entrants, int rounds,
                 const std::function<void(double, const Benchmark&)>& on_progress);

}  // namespace assay::perf
