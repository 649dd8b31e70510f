#include "cli/nightly/benchmarks.hpp"

#include <algorithm>
#include <array>

#include "cli/bench_setup.hpp"
#include "perf/google_benchmark.hpp"
#include "perf/rounds.hpp"

namespace assay::cli::nightly {
namespace {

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

void time_into(const Path& folder, perf::Contender& contender, const Session::Context& context,
               const Json& build) {
  const std::array entrants = {perf::Entrant{&contender, context}};
  perf::time_rounds(entrants, perf::kDefaultRounds, [](double, const perf::Benchmark&) {});
  perf::write_timings(folder, contender, build);
}

}  // namespace

Stage benchmark_stage(const CheckFlags& night) {
  const auto shared = std::make_shared<Shared>();
  CheckFlags flags = night;
  flags.suites = {"bench"};
  const auto time = [shared, folder = Path(night.out)](const Session::Context& context,
                                                       const Json& build) {
    time_into(folder, *shared->contender, context, build);
    shared->contender.reset();
  };
  return {.name = "bench",
          .share = 1.0 / 4,
          .flags = flags,
          .checks = [shared](const CheckFlags& night) { return prepare(*shared, night); },
          .sequel = {{.share = 7.0 / 8, .run = time}}};
}

}  // namespace assay::cli::nightly
