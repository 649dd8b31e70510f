#pragma once

#include <string>
#include <vector>

#include "harness/run/session.hpp"
#include "harness/support/files.hpp"

namespace assay::cli::nightly {

/// A check for each file of the folder, so that each regression case has a result of its own.
std::vector<harness::Check> regression_checks(const harness::Path& folder);

/// The names of the files whose cases all ran and passed.
std::vector<std::string> passing_regressions(const harness::Results& results);

}  // namespace assay::cli::nightly
