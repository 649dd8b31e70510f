#pragma once

#include <string>

#include "reports/store/stored_run.hpp"

// A run's failures in the order of `rank_causes`. Each is empty if nothing failed.
namespace assay::reports {

/// For a terminal: a line for each cause, and then the first few in full.
std::string failures_text(const StoredRun& run);

/// A line for each cause, with its replay command.
std::string failures_markdown(const StoredRun& run);

/// For the end of a terminal's output: the failing ops, and what `--fail-on` made of them.
std::string failures_in_brief(const StoredRun& run);

}  // namespace assay::reports
