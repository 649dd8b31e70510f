#include "cli/nightly/benchmarks.hpp"

#include <algorithm>
#include <array>

#include "cli/options/bench_setup.hpp"
#include "perf/timing/rounds.hpp"

namespace assay::cli::nightly {
namespace {

// Each round starts CUDA anew, and the nightly run is short.
constexpr int kRounds = 12;

/// What the stage's checks hand on to its sequel.
struct Shared {
  std::vector<perf::Benchmark> benchmarks;
  std::optional<perf::TimedSubject> timed;
};

std::vector<Check> prepare(Shared& shared, const CheckFlags& base) {
  const BenchFlags flags{.subject = base.subject};
  perf::Selection selection = selection_of(flags);
  // The nightly run's time is for the device, not for the suite's own speed.
  selection.assay_program.clear();
  shared.benchmarks = perf::select_benchmarks(selection);
  // A short nightly run then has many light benchmarks rather than one heavy one.
  std::ranges::stable_sort(shared.benchmarks, {}, &perf::Benchmark::heavy);
  return shared.timed.emplace(timing_options(flags), shared.benchmarks).checks();
}

}  // namespace

Stage benchmark_stage(const CheckFlags& base) {
  const auto shared = std::make_shared<Shared>();
  CheckFlags flags = base;
  flags.suites = {"bench"};
  const auto time = [shared, folder = Path(base.out)](const Session::Context& context,
                                                      const Json& build) {
    const std::array entrants = {perf::Entrant{&*shared->timed, context, folder, &build}};
    const bool finished =
        perf::time_rounds(entrants, kRounds, [](double, const perf::Benchmark&) {});
    // Ends the peers' processes.
    shared->timed.reset();
    return finished;
  };
  return {.name = "bench",
          .share = 1.0 / 4,
          .flags = flags,
          .checks = [shared](const CheckFlags& base) { return prepare(*shared, base); },
          .duty = Duty::one_comparison,
          .sequel = {{.share = 1, .run = time}}};
}

}  // namespace assay::cli::nightly
