#pragma once

#include <string>

#include "cli/commands/check.hpp"
#include "cli/run/suite_run.hpp"

// `--write-known`: lets a project with failures adopt the suite, and fail only on new ones.
namespace assay::cli {

/// Throws if `--write-known` would replace a file that is not also given to `--known`.
void require_free_for_findings(const CheckFlags& flags);

/// Writes the findings that the finished run used, and new ones that cover its failures. To learn
/// how far each reaches, it runs the checks of the failing ops again, with other seeds too.
void write_known_findings(const CheckFlags& flags, SuiteRun& run);

/// A line each for the findings that are fixed, those without a case whose ops had no known failure
/// though their checks ran, and those that excused a failure without naming its cause.
std::string summarize_unmet_findings(const SuiteRun& run);

}  // namespace assay::cli
