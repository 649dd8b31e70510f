#include "cli/commands/check.hpp"

#include <fmt/format.h>

#include "cli/findings/write_known.hpp"
#include "cli/options/subject_settings.hpp"
#include "cli/run/suite_run.hpp"
#include "cli/run/suites.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/coverage.hpp"
#include "harness/run/runner.hpp"
#include "reports/formats/ranking_text.hpp"
#include "reports/formats/summary.hpp"
#include "reports/formats/terminal.hpp"

namespace assay::cli {

Exit check(const CheckFlags& flags) {
  if (!flags.write_known.empty()) {
    require_free_for_findings(flags);
  }
  SuiteRun run(flags);
  reports::Terminal terminal;
  const auto on_failure = terminal.failure_reporter(run.report);
  const auto on_progress = [&](double share, const Check& done) {
    terminal.show_progress(share, fmt::format("{} {}", done.suite, done.topic.name));
  };
  const auto budget = flags.seconds ? std::optional(Seconds(*flags.seconds)) : std::nullopt;
  bool finished = false;
  run.perform([&] {
    run_checks(run.jobs, run.checks, run.settings, budget, {on_failure, on_progress}, run.ledger);
    finished = !interrupted();
  });
  terminal.clear_progress();
  fmt::print("{}{}{}", reports::failures_text(run.stored),
             reports::summarize(without_empty_passes(run.ledger.results()), topics_of(run.checks)),
             reports::summarize_transfers(run.ledger.results(), run.settings.device));
  fmt::print("{}{}", SubjectSettings(flags.subject).summary(), summarize_unmet_findings(run));
  for (const std::string& remark : remarks_on_subject(run.settings.subject)) {
    fmt::print("{}\n", remark);
  }
  fmt::print("{}", reports::failures_in_brief(run.stored));
  const Exit status = run.conclude();
  if (flags.write_known.empty()) {
    return status;
  }
  if (finished && status != Exit::could_not_run) {
    write_known_findings(flags, run);
  } else {
    fmt::print(stderr, "assay: {} is not written, because the run is incomplete\n",
               flags.write_known);
  }
  return status;
}

}  // namespace assay::cli
