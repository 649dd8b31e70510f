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
  });
}

}  // namespace

Clock::time_point after(Clock::time_point start, Seconds length) {
  return start + std::chrono::duration_cast<Clock::duration>(length);
}

StageRunner::CheckId StageRunner::id_of(const std::string& switches, const Check& check) {
  return {switches, check.suite, check.name, std::string(check.topic.family),
          std::string(check.topic.name)};
}

std::vector<Check> StageRunner::checks_of(const Stage& stage) const {
  std::vector<Check> checks = stage.checks(stage.flags);
  std::erase_if(checks, [&](const Check& check) {
    return !topics_.empty() && std::ranges::count(topics_, check.topic) == 0;
  });
  return checks;
}

bool StageRunner::lacks_baseline(const Stage& stage, const Check& check) const {
  return stage.flags.subject.raw && !finished_.contains(id_of("", check));
}

Progress StageRunner::run(const Stage& stage) {
  const Clock::time_point start = Clock::now();
  Book& book = journal_->book_for(stage.flags.subject);
  std::vector<Check> checks;
  std::optional<std::string> error;
  try {
    checks = checks_of(stage);
    perform(stage, checks, book);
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
    if (finished_.contains(id_of(book.switches, check))) {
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
  } else if (is_finished) {
    progress.status = Status::pass;
  }
  return progress;
}

std::vector<Check> StageRunner::watched(const Stage& stage, const std::vector<Check>& checks,
                                        const Book& book) {
  std::vector<Check> chosen;
  for (const Check& check : checks) {
    const CheckId id = id_of(book.switches, check);
    finished_.erase(id);
    if (lacks_baseline(stage, check)) {
      continue;
    }
    chosen.push_back(check);
    chosen.back().run = [this, id, &check](Session& session) {
      check.run(session);
      if (!session.should_stop()) {
        const std::scoped_lock lock(mutex_);
        finished_.insert(id);
      }
    };
  }
  return chosen;
}

void StageRunner::perform(const Stage& stage, const std::vector<Check>& checks, Book& book) {
  const std::vector<Check> chosen = watched(stage, checks, book);
  if (chosen.empty() || interrupted() || Clock::now() >= end_) {
    return;
  }
  const CheckFlags& flags = stage.flags;
  Jobs jobs(flags.subject.job_options(), flags.jobs);
  Settings settings = settings_of(flags);
  settings.known = flags.subject.known_findings(jobs.first().subject);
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
                                     reports::save_failure(book.run, failure);
                                     terminal.show_failure(book.run, key, failure);
                                   }
                                 },
                             .on_progress =
                                 [&](double share, const Check& done) {
                                   terminal.show_progress(
                                       share, fmt::format("{} {}", stage.name, done.topic.name));
                                   journal_->save_now_and_then();
                                 },
                             .wants_stop = [&] { return Clock::now() - start >= allowed; }};
  run_checks(jobs, chosen, settings, stage.endless ? std::optional(allowed) : std::nullopt,
             observer, book.ledger);
  if (stage.sequel && !interrupted()) {
    const Clock::time_point end = after(Clock::now(), stage.sequel->share * (end_ - Clock::now()));
    stage.sequel->run({.ledger = &book.ledger,
                       .settings = &settings,
                       .should_stop = [end] { return interrupted() || Clock::now() >= end; },
                       .on_failure = observer.on_failure},
                      jobs.first().subject.build());
  }
  terminal.clear_progress();
  fmt::print("{}", terminal.summary_of_repeats());
}

}  // namespace assay::cli::nightly
