#include "cli/commands/nightly.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <span>

#include "cli/commands/compare.hpp"
#include "cli/nightly/stage_run.hpp"
#include "cli/run/suite_run.hpp"
#include "cli/run/suites.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"
#include "reports/formats/job_page.hpp"
#include "reports/formats/ranking_text.hpp"
#include "reports/formats/summary.hpp"
#include "reports/store/coverage.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::cli {
namespace {

using namespace nightly;

// The end of the budget is kept for ending: its first half lets the checks finish their cases, and
// its second ends the workers and writes the files.
constexpr double kReservedShare = 0.1;
constexpr Seconds kLongestReserve{20};

CheckFlags check_flags_of(const NightlyFlags& flags) {
  return {.subject = flags.subject,
          .suites = kSuiteNames,
          .seed = flags.seed ? *flags.seed : std::random_device()(),
          .weights = flags.weights,
          .thorough = true,
          .always_rationed = true,
          .jobs = flags.jobs,
          .out = flags.out,
          .fail_on = flags.fail_on};
}

/// What the user's filters leave of all suites. Empty if there are no filters.
std::vector<Topic> wanted_topics(CheckFlags base, const OpFlags& filters) {
  if (filters.globs.empty() && filters.families.empty() && filters.shard.empty()) {
    return {};
  }
  base.ops = filters;
  const std::vector<Check> checks = select_checks(base, {});
  if (checks.empty()) {
    throw Error("the shard {} has nothing to check", filters.shard);
  }
  return topics_of(checks);
}

/// Read before the nightly run starts, so that no nightly run is spent on a comparison that cannot
/// be made.
std::optional<reports::StoredRun> read_baseline(const NightlyFlags& flags) {
  if (flags.baseline.empty()) {
    return std::nullopt;
  }
  reports::StoredRun pinned = reports::read_run(flags.baseline);
  if (reports::would_move(flags.out, pinned.folder / reports::kResultsFile)) {
    throw Error("--out: expected another folder than that of the baseline, {}", flags.baseline);
  }
  const std::string_view device = type_name(parse_device(flags.subject.device));
  if (reports::device_type_of(pinned.device) != device) {
    throw Error("--baseline: expected a run on {} but received one on '{}'", device, pinned.device);
  }
  return pinned;
}

/// Starts one worker. If the subject or its device is not there, the files say so and this throws.
void begin(CheckFlags base, Journal& journal) {
  // No reference is started yet: one that cannot start only ends the stages that need it.
  base.suites = {};
  try {
    base.subject.require_subject();
    Jobs jobs(base.subject.job_options(), 1);
    journal.environment.update(environment_of(base, jobs.first()));
    journal.environment["known_findings"] =
        describe_findings(base.subject.known_findings(jobs.first().subject));
  } catch (const std::exception& error) {
    const std::string reason =
        interrupted() ? "the run ended before the subject had started" : error.what();
    journal.progress = {
        {.stage = "start", .seed = base.seed, .status = Status::crash, .reason = reason}};
    journal.close(nullptr);
    throw Error("{}", reason);
  }
}

void print_progress(const Progress& progress) {
  fmt::print("stage {:<20}{:>5} of {:<5} checks{:>8} comparisons{:>7.1f} s{}\n", progress.stage,
             progress.finished, progress.checks, progress.comparisons, progress.seconds,
             progress.status == Status::pass ? "" : "  " + progress.reason);
  std::fflush(stdout);
}

std::string describe_pass(const reports::Pass& pass) {
  std::int64_t comparisons = 0;
  std::int64_t known = 0;
  std::int64_t failed = 0;
  for (const auto& [key, result] : pass.results) {
    comparisons += result.cases;
    known += result.known_cases;
    for (const Failure& failure : result.failures) {
      failed += failure.count;
    }
  }
  return fmt::format("with {}: {} comparisons, {} failed, {} known\n", pass.switches, comparisons,
                     failed, known);
}

void print_summary(const Journal& journal, const std::vector<reports::Pass>& passes,
                   const std::vector<Topic>& topics) {
  const reports::Pass& plain = passes.front();
  fmt::print("{}{}", reports::summarize(plain.results, topics),
             reports::summarize_transfers(plain.results, parse_device(plain.run.device)));
  for (const reports::Pass& pass : std::span(passes).subspan(1)) {
    fmt::print("{}", describe_pass(pass));
  }
  const auto passing =
      journal.environment.value("regressions_passing_raw", std::vector<std::string>());
  if (!passing.empty()) {
    fmt::print("regression cases that pass without their workarounds on this device: {}\n",
               fmt::join(passing, ", "));
  }
}

Exit exit_of_stages(const reports::StoredRun& run, const std::vector<Progress>& stages) {
  std::string problem;
  if (interrupted_by_signal()) {
    problem = "interrupted; the results so far are kept";
  } else if (const auto broken = std::ranges::find(stages, Status::crash, &Progress::status);
             broken != stages.end()) {
    problem = fmt::format("the stage {} could not run: {}", broken->stage, broken->reason);
  } else if (const auto starved = std::ranges::find(stages, Status::timeout, &Progress::status);
             starved != stages.end()) {
    problem = fmt::format("the stage {} was starved: {}; give more --time, or use --shard",
                          starved->stage, starved->reason);
  } else {
    problem = reports::lack_of_evidence(run).value_or("");
  }
  if (!problem.empty()) {
    fmt::print(stderr, "assay: {}\n", problem);
  }
  if (reports::conclusion_of(run).kind == reports::Conclusion::Kind::failed) {
    return Exit::failed;
  }
  return problem.empty() ? Exit::held : Exit::could_not_run;
}

}  // namespace

Exit run_nightly(const NightlyFlags& flags) {
  const Clock::time_point start = Clock::now();
  const Seconds budget(flags.seconds);
  const Seconds reserve = std::min(kReservedShare * budget, kLongestReserve);
  const CheckFlags base = check_flags_of(flags);
  const std::vector<Stage> stages = plan(base);
  const std::vector<Topic> wanted = wanted_topics(base, flags.ops);
  const std::optional<reports::StoredRun> baseline = read_baseline(flags);

  Journal journal(base, stages);
  catch_interrupts();
  interrupt_at(after(start, budget - (reserve / 2)));
  begin(base, journal);
  journal.environment.update({{"suites", base.suites},
                              {"filters", filters_of({.ops = flags.ops})},
                              {"shard", flags.ops.shard},
                              {"budget", flags.seconds}});
  journal.save();
  fmt::print("seed {}, {} s on {}\n", base.seed, flags.seconds, base.subject.device);
  std::fflush(stdout);

  StageRunner runner(journal, wanted, after(start, budget - reserve));
  for (std::size_t index = 0; index < stages.size(); ++index) {
    journal.progress[index] = runner.run(stages[index]);
    journal.save();
    print_progress(journal.progress[index]);
  }
  journal.environment["complete"] = !interrupted_by_signal();
  journal.close(baseline ? &*baseline : nullptr);

  const std::vector<reports::Pass> passes = journal.passes();
  const reports::StoredRun stored = reports::read_run(base.out);
  fmt::print("\n{}", reports::failures_text(stored));
  print_summary(journal, passes, runner.planned());
  fmt::print("{}", reports::failures_in_brief(stored));
  fmt::print("seed {}, {:.1f} s, results in {}\n", base.seed, Seconds(Clock::now() - start).count(),
             base.out);
  std::fflush(stdout);
  const Exit own = exit_of_stages(stored, journal.progress);
  if (!baseline) {
    return own;
  }
  fmt::print("\n");
  return worse_of(own, print_comparison(*baseline, stored));
}

}  // namespace assay::cli
