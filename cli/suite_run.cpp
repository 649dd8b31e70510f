#include "cli/suite_run.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <iterator>

#include "cases/golden_suite.hpp"
#include "cli/globs.hpp"
#include "cli/installation.hpp"
#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "property/suite/property_suite.hpp"
#include "reports/results_file.hpp"

namespace assay::cli {
namespace {

bool has_suite(const CheckFlags& flags, std::string_view name) {
  return std::ranges::find(flags.suites, name) != flags.suites.end();
}

Settings settings_of(const CheckFlags& flags) {
  Settings settings{.seed = flags.seed, .cases = flags.cases, .thorough = flags.thorough};
  const SubjectFlags& subject = flags.subject;
  settings.complete_subject = subject.library.empty() && !subject.raw && subject.device == "cpu";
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
  keep_matching(checks, flags.checks, "check",
                [](const Check& check) { return std::string_view(check.name); });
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

}  // namespace

SuiteRun::SuiteRun(const CheckFlags& flags)
    : settings(settings_of(flags)),
      checks(select_checks(flags, settings.dtypes)),
      jobs(flags.subject.job_options(), flags.jobs) {
  settings.known = flags.subject.known_findings(jobs.first().subject);
  environment_ = environment_of(flags, jobs.first());
  report = {flags.out.empty() ? reports::new_folder_in("out") : Path(flags.out),
            name_of(parse_device(flags.subject.device)), flags.subject.as_text()};
  reports::prepare_folder(report.folder);
}

std::vector<const Signature*> SuiteRun::ops() const {
  std::vector<const Signature*> distinct;
  for (const Check& check : checks) {
    if (std::ranges::find(distinct, check.op) == distinct.end()) {
      distinct.push_back(check.op);
    }
  }
  return distinct;
}

void SuiteRun::perform(const std::function<void()>& work) {
  catch_interrupts();
  try {
    work();
  } catch (const std::exception& error) {
    cut_short_ = error.what();
  }
  if (interrupted()) {
    cut_short_ = "interrupted";
  }
  environment_["seconds"] = Seconds(Clock::now() - start_).count();
  environment_["complete"] = !cut_short_;
  reports::write_results_json(report, environment_, ledger.results());
  reports::write_junit(report, ledger.results());
}

Exit SuiteRun::conclude() const {
  fmt::print("seed {}, {:.1f} s, results in {}\n", settings.seed,
             environment_["seconds"].get<double>(), report.folder.string());
  std::fflush(stdout);
  Status worst = Status::skip;
  for (const auto& [key, result] : ledger.results()) {
    worst = std::max(worst, result.status);
  }
  if (cut_short_) {
    fmt::print(stderr, "assay: {}; the results so far are kept\n", *cut_short_);
  } else if (!was_run(worst)) {
    fmt::print(stderr, "assay: no comparison could be made\n");
  }
  if (is_failure(worst)) {
    return Exit::failed;
  }
  return was_run(worst) && !cut_short_ ? Exit::held : Exit::could_not_run;
}

}  // namespace assay::cli
