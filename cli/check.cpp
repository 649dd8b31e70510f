#include "cli/check.hpp"

#include <fmt/chrono.h>
#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "cases/golden_suite.hpp"
#include "cli/installation.hpp"
#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "harness/runner.hpp"
#include "property/suite/property_suite.hpp"
#include "reports/results_file.hpp"
#include "reports/summary.hpp"
#include "reports/terminal.hpp"

namespace assay::cli {
namespace {

bool has_suite(const CheckFlags& flags, std::string_view name) {
  return std::ranges::find(flags.suites, name) != flags.suites.end();
}

Settings settings_of(const CheckFlags& flags) {
  Settings settings{.seed = flags.seed, .cases = flags.cases, .thorough = flags.thorough};
  for (const std::string& name : flags.dtypes) {
    settings.dtypes.push_back(dtype_named(name).value());
  }
  return settings;
}

std::vector<Check> select_checks(const CheckFlags& flags, const std::vector<DType>& dtypes) {
  cases::Ops ops = flags.ops.select();
  std::erase_if(ops, [&](const Signature* op) {
    return !dtypes.empty() &&
           std::ranges::none_of(dtypes, [&](DType dtype) { return op->supports(dtype); });
  });
  std::vector<Check> checks;
  if (has_suite(flags, "golden")) {
    checks = cases::golden_checks(installation::cases_folder(), ops);
  }
  if (has_suite(flags, "property")) {
    std::ranges::move(property::property_checks(ops), std::back_inserter(checks));
  }
  std::erase_if(checks, [&](const Check& check) {
    const auto matches = [&](const std::string& glob) {
      return fnmatch(glob.c_str(), check.name.c_str(), 0) == 0;
    };
    return !flags.checks.empty() && std::ranges::none_of(flags.checks, matches);
  });
  if (checks.empty()) {
    throw Error("the filters leave nothing to check");
  }
  return checks;
}

Json environment_of(const CheckFlags& flags, Job& job) {
  Json environment = {{"assay", installation::version()},
                      {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                      {"subject", flags.subject.job_options().subject.library.string()},
                      {"prefix", flags.subject.prefix},
                      {"build", job.subject.build()},
                      {"device", flags.subject.device},
                      {"raw", flags.subject.raw},
                      {"seed", flags.seed},
                      {"suites", flags.suites},
                      {"shard", flags.ops.shard},
                      {"jobs", flags.jobs}};
  if (has_suite(flags, "property")) {
    environment["reference"] = job.reference.description();
  }
  return environment;
}

Exit conclude(const Results& results, const std::optional<std::string>& cut_short) {
  Status worst = Status::skip;
  for (const auto& [key, result] : results) {
    worst = std::max(worst, result.status);
  }
  if (cut_short) {
    fmt::print(stderr, "assay: {}; the results so far are kept\n", *cut_short);
  } else if (!was_run(worst)) {
    fmt::print(stderr, "assay: no comparison could be made\n");
  }
  if (is_failure(worst)) {
    return Exit::failed;
  }
  return was_run(worst) && !cut_short ? Exit::held : Exit::could_not_run;
}

}  // namespace

Exit check(const CheckFlags& flags) {
  const Clock::time_point start = Clock::now();
  Settings settings = settings_of(flags);
  const std::vector<Check> checks = select_checks(flags, settings.dtypes);
  Jobs jobs(flags.subject.job_options(), flags.jobs);
  settings.known = flags.subject.known_findings(jobs.first().subject);
  Json environment = environment_of(flags, jobs.first());

  const reports::Run run{flags.out.empty() ? reports::new_folder_in("out") : Path(flags.out),
                         name_of(parse_device(flags.subject.device)), flags.subject.as_text()};
  reports::prepare_folder(run.folder);
  reports::Terminal terminal;
  const RunObserver observer{.on_failure =
                                 [&](const ResultKey& key, const Failure& failure) {
                                   reports::save_failure(run, key, failure);
                                   terminal.show_failure(run, key, failure);
                                 },
                             .on_progress =
                                 [&](double share, const Check& done) {
                                   terminal.show_progress(
                                       share, fmt::format("{} {}", done.suite, done.op->name));
                                 }};

  Ledger ledger;
  std::optional<std::string> cut_short;
  catch_interrupts();
  try {
    const auto budget = flags.seconds ? std::optional(Seconds(*flags.seconds)) : std::nullopt;
    run_checks(jobs, checks, settings, budget, observer, ledger);
  } catch (const std::exception& error) {
    cut_short = error.what();
  }
  if (interrupted()) {
    cut_short = "interrupted";
  }
  terminal.clear_progress();

  const double seconds = Seconds(Clock::now() - start).count();
  environment["seconds"] = seconds;
  environment["complete"] = !cut_short;
  reports::write_results_json(run, environment, ledger.results());
  reports::write_junit(run, ledger.results());
  cases::Ops ops;
  std::ranges::transform(checks, std::back_inserter(ops), &Check::op);
  fmt::print("{}{}", terminal.summary_of_repeats(), reports::summarize(ledger.results(), ops));
  fmt::print("seed {}, {:.1f} s, results in {}\n", flags.seed, seconds, run.folder.string());
  std::fflush(stdout);
  return conclude(ledger.results(), cut_short);
}

}  // namespace assay::cli
