#pragma once

#include <string>

#include "harness/case.hpp"

namespace assay::reports {

/// A Python program that makes the case's call in PyTorch and prints its outputs, for a bug report.
/// `device` is as `--device` takes it. `remark`, such as a failure's message, becomes a comment.
/// The text has at most about 20 kB: larger inputs are cut short, and a comment says so.
std::string pytorch_snippet(const harness::Case& test, const std::string& device,
                            const std::string& remark);

}  // namespace assay::reports
