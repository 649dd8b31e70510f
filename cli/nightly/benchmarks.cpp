#include "cli/nightly/benchmarks.hpp"

#include <algorithm>
#include <array>

#include "cli/bench_setup.hpp"
#include "perf/rounds.hpp"

namespace assay::cli::nightly {
namespace {

// Each round starts CUDA anew, and the night is short.
constexpr int kRounds = 12;

/// What the stage's checks hand on to its sequel.
struct Shared {
  std::vector<perf::Benchmark> benchmarks;
  std::optional<perf::Contender> contender;
};

std::vector<Check> prepare(Shared& shared, const CheckFlags& night) {
  const BenchFlags flags{.subject = night.subject};
  perf::Selection selection = selection_of(flags);
  // The night's time is for the device, not for the suite's own speed.
  selection.assay_program.clear();
  shared.benchmarks = perf::select_benchmarks(selection);
  // A short night then has many light benchmarks rather than one heavy one.
  std::ranges::stable_sort(shared.benchmarks, {}, &perf::Benchmark::heavy);
  return shared.contender.emplace(contender_options(flags), shared.benchmarks).checks();
}

}  // namespace

Stage benchmark_stage(const CheckFlags& night) {
  const auto shared = std::make_shared<Shared>();
  CheckFlags flags = night;
  flags.suites = {"bench"};
  const auto time = [shared, folder = Path(night.out)](const Session::Context& context,
                                                       const Json& build) {
    const std::array entrants = {perf::Entrant{&*shared->contender, context, folder, &build}};
    const bool finished =
        perf::time_rounds(entrants, kRounds, [](double, const perf::Benchmark&) {});
    // Ends the peers' processes.
    shared->contender.reset();
    return finished;
  };
  return {.name = "bench",
          .share = 1.0 / 4,
          .flags = flags,
          .checks = [shared](const CheckFlags& night) { return prepare(*shared, night); },
          .duty = Duty::one_comparison,
          .sequel = {{.share = 1, .run = time}}};
}

}  // namespace assay::cli::nightly
