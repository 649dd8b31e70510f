#include "cli/check.hpp"

#include <fmt/format.h>

#include "cli/suite_run.hpp"
#include "cli/suites.hpp"
#include "harness/runner.hpp"
#include "reports/summary.hpp"
#include "reports/terminal.hpp"

namespace assay::cli {

Exit check(const CheckFlags& flags) {
  SuiteRun run(flags);
  reports::Terminal terminal;
  const auto on_failure = [&](const ResultKey& key, const Failure& failure) {
    reports::save_failure(run.report, failure);
    terminal.show_failure(run.report, key, failure);
  };
  const auto on_progress = [&](double share, const Check& done) {
    terminal.show_progress(share, fmt::format("{} {}", done.suite, done.topic.name));
  };
  const auto budget = flags.seconds ? std::optional(Seconds(*flags.seconds)) : std::nullopt;
  run.perform([&] {
    run_checks(run.jobs, run.checks, run.settings, budget, {on_failure, on_progress}, run.ledger);
  });
  terminal.clear_progress();
  fmt::print("{}{}{}", terminal.summary_of_repeats(),
             reports::summarize(run.ledger.results(), topics_of(run.checks)),
             reports::summarize_transfers(run.ledger.results(), run.settings.device));
  return run.conclude();
}

}  // namespace assay::cli
