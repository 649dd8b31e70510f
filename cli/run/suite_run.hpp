#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands/check.hpp"
#include "cli/run/completion.hpp"
#include "harness/process/launch.hpp"
#include "reports/store/run.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::cli {

/// All but what depends on the subject's reply to `describe`.
Settings settings_of(const CheckFlags& flags);

/// Starts the subject, and fits the settings and the references to it. Leaves out the checks that
/// are too costly for it.
void adapt_to_subject(const CheckFlags& flags, Jobs& jobs, Settings& settings,
                      std::vector<Check>& checks);

/// Lines on a subject's conventions, what it lacks, and what the run leaves out for it.
std::vector<std::string> remarks_on_subject(const Description& subject);

/// The `environment` of results.json. Starts the job's workers.
Json environment_of(const CheckFlags& flags, Job& job);

/// What `environment` says of the filters, and of the known findings that apply.
Json filters_of(const CheckFlags& flags);
Json describe_findings(const std::vector<KnownFinding>& findings);

/// What `check`, `mutate` and `bench` share: the chosen checks, the workers, and the files at the
/// end.
class SuiteRun {
 public:
  /// Starts the first workers and makes the folder. Throws if the run cannot begin. With the
  /// collective suite under torchrun, the run is one rank's.
  explicit SuiteRun(const CheckFlags& flags, std::string_view command = "check");
  /// With these checks instead of those that the flags select.
  SuiteRun(const CheckFlags& flags, std::string_view command, std::vector<Check> own_checks);

  /// Does the work and writes the result files, also after Ctrl-C or an error.
  void perform(const std::function<void()>& work);

  /// Prints the last lines and gives the exit status.
  [[nodiscard]] Exit conclude() const;

  Settings settings;
  std::vector<Check> checks;
  Jobs jobs;
  reports::Run report;
  Ledger ledger;
  /// The folder of a run that the summary and the dashboard compare this one with. Empty: none.
  Path baseline_folder;
  /// What `perform` wrote.
  reports::StoredRun stored;

 private:
  SuiteRun(const CheckFlags& flags, std::string_view command, const std::optional<Launch>& launch);

  Clock::time_point start_ = Clock::now();
  Completion completion_;
  Json environment_;
  std::optional<std::string> cut_short_;
};

}  // namespace assay::cli
