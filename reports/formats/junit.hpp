#pragma once

#include <string>

#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// A test suite for each pass, suite and family.
std::string junit_xml(const StoredRun& run);

}  // namespace assay::reports
