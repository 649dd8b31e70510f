#pragma once

#include <string>

#include "reports/store/run.hpp"

namespace assay::reports {

/// A Python program that makes the case's call in PyTorch and prints its outputs, for a bug report.
/// The run gives the device and the switches. `remark`, such as a failure's message, becomes a
/// comment. The text has at most about 20 kB: larger inputs are cut short, and a comment says so.
std::string pytorch_snippet(const harness::Case& test, const Run& run, const std::string& remark);

}  // namespace assay::reports
