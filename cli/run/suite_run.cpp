#include "cli/run/suite_run.hpp"

#include <fmt/chrono.h>

#include "cli/findings/fixed_findings.hpp"
#include "cli/installation.hpp"
#include "cli/run/rations.hpp"
#include "cli/run/snippets.hpp"
#include "cli/run/suites.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/support/append.hpp"
#include "harness/support/hardware.hpp"
#include "reports/store/coverage.hpp"
#include "reports/store/run_files.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::cli {
namespace {

std::optional<Launch> launch_of(const CheckFlags& flags) {
  return has_suite(flags, "collective") ? launch_in_environment() : std::nullopt;
}

/// Every rank is given the same command line, but needs a GPU and a folder of its own.
CheckFlags for_own_rank(CheckFlags flags) {
  const std::optional<Launch> launch = launch_of(flags);
  if (!launch) {
    return flags;
  }
  // The job's worker is the rank, and all ranks must take the checks in one order.
  flags.jobs = 1;
  if (flags.subject.device == "cuda") {
    flags.subject.device = name_of(Device{DeviceType::cuda, launch->local_rank});
  }
  if (launch->rank > 0 && !flags.out.empty()) {
    flags.out = Path(flags.out) / fmt::format("rank-{}", launch->rank);
  }
  return flags;
}

}  // namespace

Settings settings_of(const CheckFlags& flags) {
  Settings settings{.seed = flags.seed,
                    .device = parse_device(flags.subject.device),
                    .cases = flags.cases,
                    .thorough = flags.thorough};
  settings.complete_subject = flags.subject.is_op_library() && !flags.subject.raw;
  for (const std::string& name : flags.dtypes) {
    settings.dtypes.push_back(dtype_named(name).value());
  }
  return settings;
}

void adapt_to_subject(const CheckFlags& flags, Jobs& jobs, Settings& settings,
                      std::vector<Check>& checks) {
  flags.subject.require_subject();
  jobs.start(checks.size());
  WorkerSubject& subject = jobs.first().subject;
  settings.known = flags.subject.known_findings(subject);
  jobs.follow_conventions();
  settings.subject = subject.description();
  ration(flags, settings, checks);
  mark_fixed_findings(settings.known, jobs, checks);
  settings.inherited = flags.subject.inherited_faults(subject);
}

std::vector<std::string> remarks_on_subject(const Description& subject) {
  std::vector<std::string> remarks;
  remarks.reserve(subject.lacks.size());
  for (const auto& [dtype, reason] : subject.lacks) {
    remarks.push_back(fmt::format("unsupported, {}: {}", dtype, reason));
  }
  for (const Json& convention : subject.conventions ? *subject.conventions : Json()) {
    remarks.push_back(fmt::format("convention: {} ({})", convention.value("says", ""),
                                  convention.value("source", "")));
  }
  append(remarks, remarks_on_rations(subject));
  return remarks;
}

Json environment_of(const CheckFlags& flags, Job& job) {
  const std::string library = flags.subject.job_options().subject.library;
  Json environment = {
      {"assay", installation::version()},
      {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
      {"subject", library.empty() ? flags.subject.library + flags.subject.worker : library},
      {"prefix", flags.subject.job_options().subject.prefix},
      {"settings", flags.subject.settings},
      {"build", job.subject.build()},
      {"hardware", hardware_of(job.subject.build(), parse_device(flags.subject.device))},
      {"device", flags.subject.device},
      {"raw", flags.subject.raw},
      {"plugin", flags.subject.job_options().subject.plugin.string()},
      {"tf32", flags.subject.tf32},
      {"deterministic", flags.subject.deterministic},
      {"attention", flags.subject.attention},
      {"seed", flags.seed},
      {"suites", flags.suites},
      {"filters", filters_of(flags)},
      {"cases", flags.cases ? Json(*flags.cases) : Json()},
      {"budget", flags.seconds ? Json(*flags.seconds) : Json()},
      {"thorough", flags.thorough},
      {"fail_on", name_of(flags.fail_on)},
      {"shard", flags.ops.shard},
      {"jobs", flags.jobs}};
  if (library.empty()) {
    environment["name"] = job.subject.description().name;
    environment["versions"] = job.subject.description().versions;
  }
  if (has_suite(flags, "property")) {
    environment["reference"] = job.reference.description();
  }
  return environment;
}

Json filters_of(const CheckFlags& flags) {
  return {{"ops", flags.ops.globs},
          {"families", flags.ops.families},
          {"checks", flags.checks},
          {"dtypes", flags.dtypes}};
}

Json describe_findings(const std::vector<KnownFinding>& findings) {
  Json list = Json::array();
  for (const KnownFinding& finding : findings) {
    list.push_back({{"id", finding.id}, {"reason", finding.reason}, {"ops", finding.ops}});
    if (finding.fixed) {
      list.back()["fixed"] = true;
    }
  }
  return list;
}

SuiteRun::SuiteRun(const CheckFlags& flags, std::string_view command)
    : SuiteRun(for_own_rank(flags), command, launch_of(flags)) {}

SuiteRun::SuiteRun(const CheckFlags& flags, std::string_view command,
                   const std::optional<Launch>& launch)
    : SuiteRun(flags, command, select_checks(flags, settings_of(flags).dtypes)) {
  if (launch) {
    environment_["rank"] = launch->rank;
    environment_["ranks"] = launch->size;
  }
}

SuiteRun::SuiteRun(const CheckFlags& flags, std::string_view command, std::vector<Check> own_checks)
    : settings(settings_of(flags)), jobs(flags.subject.job_options(), flags.jobs) {
  adapt_to_subject(flags, jobs, settings, own_checks);
  checks = completion_.watch(std::move(own_checks));
  environment_ = environment_of(flags, jobs.first());
  if (const auto remarks = remarks_on_subject(settings.subject); !remarks.empty()) {
    environment_["remarks"] = remarks;
  }
  environment_["command"] = command;
  environment_["known_findings"] = describe_findings(settings.known);
  report = reported_run(flags.subject,
                        flags.out.empty() ? reports::new_folder_in("out") : Path(flags.out));
  reports::prepare_folder(report.folder);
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
  const Json document =
      reports::results_document(environment_, {{report, completion_.results_in(ledger)}});
  // A run that was cut short may not have come to write the other one.
  if (baseline_folder.empty() || !exists(baseline_folder / reports::kResultsFile)) {
    stored = reports::write_run(report.folder, document);
  } else {
    const reports::StoredRun baseline = reports::read_run(baseline_folder);
    stored = reports::write_run(report.folder, document, {.baseline = &baseline});
  }
}

Exit SuiteRun::conclude() const {
  fmt::print("seed {}, {:.1f} s, results in {}\n", settings.seed,
             environment_["seconds"].get<double>(), report.folder.string());
  std::fflush(stdout);
  const std::optional<std::string> lack = reports::lack_of_evidence(stored);
  if (cut_short_) {
    fmt::print(stderr, "assay: {}; the results so far are kept\n", *cut_short_);
  } else if (checks.empty()) {
    fmt::print(stderr, "assay: this shard has nothing to check; its folder can still be merged\n");
  } else if (lack) {
    fmt::print(stderr, "assay: {}\n", *lack);
  }
  if (stored.fails()) {
    return Exit::failed;
  }
  return lack || cut_short_ ? Exit::could_not_run : Exit::held;
}

}  // namespace assay::cli
