#include "cli/commands/bench.hpp"

#include <fmt/format.h>

#include "cli/commands/compare.hpp"
#include "cli/installation.hpp"
#include "cli/options/bench_setup.hpp"
#include "cli/run/suite_run.hpp"
#include "cli/run/suites.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/runner.hpp"
#include "harness/support/error.hpp"
#include "perf/timing/google_benchmark.hpp"
#include "perf/timing/instructions.hpp"
#include "perf/timing/rounds.hpp"
#include "perf/timing/table.hpp"
#include "reports/formats/ranking_text.hpp"
#include "reports/formats/summary.hpp"
#include "reports/formats/terminal.hpp"
#include "reports/store/run_files.hpp"

namespace assay::cli {
namespace {

/// One subject's part of the run, with a folder of its own.
class BenchRun {
 public:
  BenchRun(const BenchFlags& flags, const std::vector<perf::Benchmark>& benchmarks,
           reports::Terminal& terminal)
      : timed(timing_options(flags), benchmarks),
        run({.subject = flags.subject, .suites = {"bench"}, .jobs = flags.jobs, .out = flags.out},
            "bench", timed.checks()),
        terminal_(&terminal) {}

  void check_results() {
    const auto on_progress = [this](double share, const Check& done) {
      terminal_->show_progress(share, "checking " + done.name);
    };
    run_checks(run.jobs, run.checks, run.settings, std::nullopt,
               {terminal_->failure_reporter(run.report), on_progress}, run.ledger);
  }

  perf::Entrant as_entrant() {
    return {&timed,
            {.ledger = &run.ledger,
             .settings = &run.settings,
             .should_stop = interrupted,
             .on_failure = terminal_->failure_reporter(run.report)},
            run.report.folder,
            &run.jobs.first().subject.build()};
  }

  perf::TimedSubject timed;
  SuiteRun run;

 private:
  reports::Terminal* terminal_;
};

void measure(const BenchFlags& flags, const std::vector<BenchRun*>& runs,
             reports::Terminal& terminal) {
  std::vector<perf::Entrant> entrants;
  for (BenchRun* run : runs) {
    run->check_results();
    entrants.push_back(run->as_entrant());
  }
  if (flags.check_only) {
    return;
  }
  perf::time_rounds(entrants, flags.rounds.value_or(perf::kDefaultRounds),
                    [&](double share, const perf::Benchmark& done) {
                      terminal.show_progress(share, "timing " + done.name);
                    });
  // Callgrind cannot follow a GPU's driver, and only a peer gives a count a meaning.
  if (!flags.no_instructions && !flags.no_peers && flags.subject.device == "cpu") {
    terminal.show_progress(1, "counting instructions");
    const perf::Entrant& only = entrants.front();
    perf::count_instructions(only);
    perf::write_timings(only.folder, *only.timed, *only.build);
  }
}

Exit conclude(const SuiteRun& run) {
  fmt::print("{}{}", reports::failures_text(run.stored),
             reports::summarize(run.ledger.results(), topics_of(run.checks)));
  if (const auto timings = reports::read_timings(run.report.folder)) {
    fmt::print("\n{}\n", perf::format_table(*timings));
  }
  return run.conclude();
}

Exit bench_alone(const BenchFlags& flags, const std::vector<perf::Benchmark>& benchmarks) {
  reports::Terminal terminal;
  BenchRun only(flags, benchmarks, terminal);
  only.run.perform([&] { measure(flags, {&only}, terminal); });
  terminal.clear_progress();
  return conclude(only.run);
}

std::string libtorch_of(const SubjectFlags& subject) {
  return Jobs(subject.job_options(), 1).first().subject.build().value("libtorch", "");
}

/// Throws if either library cannot start, before an earlier run is moved aside.
void require_own_libtorches(const SubjectFlags& newer, const SubjectFlags& older) {
  const std::string new_version = libtorch_of(newer);
  const std::string old_version = libtorch_of(older);
  if (newer.is_op_library() && installation::needs_library_path() && !old_version.empty() &&
      old_version != new_version) {
    throw Error(
        "--against: this installation finds libtorch {} through LD_LIBRARY_PATH, so {} would load "
        "that one too, and not its own {}. Link lib/assay/libtorch to the torch folder",
        new_version, older.library, old_version);
  }
}

Exit bench_against(BenchFlags flags, const std::vector<perf::Benchmark>& benchmarks) {
  // The two processes must do the same, and the older library is the only peer that matters.
  flags.no_peers = true;
  BenchFlags older_flags = flags;
  older_flags.subject.library = flags.against;
  older_flags.subject.prefix =
      flags.against_prefix.empty() ? flags.subject.prefix : flags.against_prefix;
  require_own_libtorches(flags.subject, older_flags.subject);

  reports::Terminal terminal;
  BenchRun newer(flags, benchmarks, terminal);
  const Path folder = newer.run.report.folder;
  older_flags.out = folder / reports::kAgainstFolder;
  BenchRun older(older_flags, benchmarks, terminal);
  newer.run.baseline_folder = older_flags.out;
  newer.run.perform(
      [&] { older.run.perform([&] { measure(flags, {&newer, &older}, terminal); }); });
  terminal.clear_progress();
  const Exit own = conclude(newer.run);
  fmt::print("{}", reports::failures_text(older.run.stored));
  if (older.run.conclude() == Exit::could_not_run) {
    return worse_of(own, Exit::could_not_run);
  }
  fmt::print("\n");
  return worse_of(own, compare({.old_folder = older_flags.out, .new_folder = folder}));
}

}  // namespace

Exit bench(const BenchFlags& flags) {
  const std::vector<perf::Benchmark> benchmarks = perf::select_benchmarks(selection_of(flags));
  if (flags.list) {
    for (const perf::Benchmark& benchmark : benchmarks) {
      fmt::print("{}\n", benchmark.name);
    }
    return Exit::held;
  }
  return flags.against.empty() ? bench_alone(flags, benchmarks) : bench_against(flags, benchmarks);
}

}  // namespace assay::cli
