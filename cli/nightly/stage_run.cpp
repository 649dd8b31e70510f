#include "cli/nightly/stage_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "cli/nightly/stage_results.hpp"
#include "cli/run/suite_run.hpp"
#include "cli/run/suites.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/runner.hpp"
#include "reports/formats/terminal.hpp"

namespace assay::cli::nightly {
namespace {

void record_skip(Ledger& ledger, const Check& check, const std::string& reason) {
  ledger.update(check.key(check.topic.dtypes.front(), Direction::forward), [&](Result& result) {
    ++result.not_run;
    result.reason = reason;
    result.unfinished = true;
  });
}

std::int64_t comparisons_in(Ledger& ledger) {
  std::int64_t count = 0;
  for (const auto& [key, result] : ledger.snapshot()) {
    count += result.cases;
  }
  return count;
}

bool is_owed(const Stage& stage, const Check& check) {
  return stage.duty == Duty::all_checks && !check.is_law && check.name != "sweep";
}

/// Another library may lack all that a stage needs, such as gradients for the training runs.
bool may_skip_everything(const Stage& stage) {
  const SubjectFlags& subject = stage.flags.subject;
  return !subject.is_op_library() || stage.duty == Duty::none ||
         (stage.is_for_gpu && parse_device(subject.device).type != DeviceType::cuda);
}

/// Why a stage that came to its end shows nothing. Empty if it shows something, or need not.
std::optional<std::string> emptiness_of(const Stage& stage, const Progress& progress, Book& book) {
  if (!stage.flags.subject.attention.empty() &&
      compared_nothing(book.completion.results_in(book.ledger))) {
    return "its back end took none of the cases";
  }
  if (progress.checks > 0 && progress.comparisons == 0 && !may_skip_everything(stage)) {
    return "it compared nothing";
  }
  return std::nullopt;
}

/// Why a stage that the budget cut short has not done its duty. Empty if it has.
std::optional<std::string> starvation_of(const Progress& progress, std::size_t owed) {
  if (progress.comparisons == 0) {
    return "its time ran out before it compared anything";
  }
  if (owed > 0) {
    return fmt::format("its time ran out with {} of the checks that it must finish left", owed);
  }
  return std::nullopt;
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
  const std::int64_t earlier_comparisons = comparisons_in(book.ledger);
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
                    .comparisons = comparisons_in(book.ledger) - earlier_comparisons,
                    .seconds = Seconds(Clock::now() - start).count(),
                    .reason = interrupted_by_signal() ? "interrupted" : kOutOfTime};
  std::size_t owed = 0;
  for (const Check& check : checks) {
    if (in_this_stage.has_finished(check)) {
      ++progress.finished;
      continue;
    }
    owed += is_owed(stage, check) ? 1 : 0;
    if (lacks_baseline(stage, check)) {
      record_skip(book.ledger, check, "it did not finish with the workarounds on");
    } else if (!stage.endless) {
      record_skip(book.ledger, check, error ? "its stage could not run" : progress.reason);
    }
  }
  const bool is_finished = progress.finished == checks.size();
  if (!error && owed == 0 && (is_finished || !stage.flags.subject.attention.empty())) {
    error = emptiness_of(stage, progress, book);
  }
  if (error) {
    progress.status = Status::crash;
    progress.reason = *error;
  } else if (is_finished && (sequel_finished || !stage.sequel || checks.empty())) {
    progress.status = Status::pass;
  } else if (const auto starved = starvation_of(progress, owed);
             starved && stage.duty != Duty::none && !is_finished && !interrupted_by_signal()) {
    progress.status = Status::timeout;
    progress.reason = *starved;
  }
  return progress;
}

bool StageRunner::perform(const Stage& stage, std::vector<Check> checks, Book& book) {
  std::erase_if(checks, [&](const Check& check) { return lacks_baseline(stage, check); });
  if (checks.empty() || interrupted() || stage.share * (end_ - Clock::now()) <= stage.shortest) {
    return false;
  }
  const CheckFlags& flags = stage.flags;
  Jobs jobs(flags.subject.job_options(), flags.jobs);
  Settings settings = settings_of(flags);
  adapt_to_subject(flags, jobs, settings, checks);
  if (const auto remarks = remarks_on_subject(settings.subject); !remarks.empty()) {
    journal_->environment["remarks"] = remarks;
  }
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
