#include "cli/nightly/stage_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "cli/nightly/rulings.hpp"
#include "cli/suite_run.hpp"
#include "cli/suites.hpp"
#include "harness/interrupt.hpp"
#include "harness/runner.hpp"
#include "reports/terminal.hpp"

namespace assay::cli::nightly {
namespace {

void record_skip(Ledger& ledger, const Check& check, const std::string& reason) {
  ledger.update(check.key(check.topic.dtypes.front(), Direction::forward), [&](Result& result) {
    ++result.not_run;
    result.reason = reason;
    result.unfinished = true;
  });
}

}  // namespace

Clock::time_point after(Clock::time_point start, Seconds length) {
  return start + std::chrono::duration_cast<Clock::duration>(length);
}

std::vector<Check> StageRunner::checks_of(const Stage& stage) const {
  std::vector<Check> checks = stage.checks(stage.flags);
  std::erase_if(checks, [&](const Check& check) {
    return !topics_.empty() && std::ranges::count(topics_, check.topic) == 0;
  });
  return checks;
}

bool StageRunner::lacks_baseline(const Stage& stage, const Check& check) const {
  return stage.flags.subject.raw && !journal_->plain_book().completion.has_finished(check);
}

Progress StageRunner::run(const Stage& stage) {
  const Clock::time_point start = Clock::now();
  Book& book = journal_->book_for(stage.flags.subject);
  // The book also counts what an earlier stage finished.
  Completion in_this_stage;
  std::vector<Check> checks;
  std::optional<std::string> error;
  bool sequel_finished = false;
  try {
    checks = book.completion.watch(in_this_stage.watch(checks_of(stage)));
    sequel_finished = perform(stage, checks, book);
  } catch (const std::exception& thrown) {
    if (!interrupted()) {
      error = thrown.what();
    }
  }
  std::ranges::copy(topics_of(checks), std::back_inserter(planned_));

  Progress progress{.stage = stage.name,
                    .seed = stage.flags.seed,
                    .checks = checks.size(),
                    .seconds = Seconds(Clock::now() - start).count(),
                    .reason = interrupted_by_signal() ? "interrupted" : "the time budget ran out"};
  for (const Check& check : checks) {
    if (in_this_stage.has_finished(check)) {
      ++progress.finished;
    } else if (lacks_baseline(stage, check)) {
      record_skip(book.ledger, check, "it did not finish with the workarounds on");
    } else if (!stage.endless) {
      record_skip(book.ledger, check, error ? "its stage could not run" : progress.reason);
    }
  }
  const bool is_finished = progress.finished == checks.size();
  if (is_finished && !stage.flags.subject.attention.empty() &&
      compared_nothing(book.ledger.snapshot())) {
    error = "its back end took none of the cases";
  }
  if (error) {
    progress.status = Status::crash;
    progress.reason = *error;
  } else if (is_finished && (sequel_finished || !stage.sequel || checks.empty())) {
    progress.status = Status::pass;
  }
  return progress;
}

bool StageRunner::perform(const Stage& stage, std::vector<Check> checks, Book& book) {
  std::erase_if(checks, [&](const Check& check) { return lacks_baseline(stage, check); });
  if (checks.empty() || interrupted() || Clock::now() >= end_) {
    return false;
  }
  const CheckFlags& flags = stage.flags;
  Jobs jobs(flags.subject.job_options(), flags.jobs);
  Settings settings = settings_of(flags);
  settings.known = flags.subject.known_findings(jobs.first().subject);
  settings.inherited = flags.subject.inherited_faults(jobs.first().subject);
  // Hundreds of raw failures are expected, and none is worth the time to shrink it.
  settings.shrink = !flags.subject.raw;
  if (const Json environment = environment_of(flags, jobs.first());
      environment.contains("reference")) {
    journal_->environment["reference"] = environment["reference"];
  }

  const Clock::time_point start = Clock::now();
  const Seconds allowed = stage.share * (end_ - start);
  reports::Terminal terminal;
  const RunObserver observer{.on_failure =
                                 [&](const ResultKey& key, const Failure& failure) {
                                   if (!is_worked_around(key, book.baseline)) {
                                     terminal.failure_reporter(book.run)(key, failure);
                                   }
                                 },
                             .on_progress =
                                 [&](double share, const Check& done) {
                                   terminal.show_progress(
                                       share, fmt::format("{} {}", stage.name, done.topic.name));
                                   journal_->save_now_and_then();
                                 },
                             .wants_stop = [&] { return Clock::now() - start >= allowed; }};
  run_checks(jobs, checks, settings, stage.endless ? std::optional(allowed) : std::nullopt,
             observer, book.ledger);
  bool sequel_finished = false;
  if (stage.sequel && !interrupted()) {
    const Clock::time_point end = after(Clock::now(), stage.sequel->share * (end_ - Clock::now()));
    sequel_finished =
        stage.sequel->run({.ledger = &book.ledger,
                           .settings = &settings,
                           .should_stop = [end] { return interrupted() || Clock::now() >= end; },
                           .on_failure = observer.on_failure},
                          jobs.first().subject.build());
  }
  terminal.clear_progress();
  return sequel_finished;
}

}  // namespace assay::cli::nightly
