#pragma once

#include "cli/options.hpp"

namespace assay::cli {

struct ReportFlags {
  std::vector<std::string> folders;
  /// The folders of pinned runs, at most one for each device.
  std::vector<std::string> baselines;
  std::string out;
};

/// `assay report`.
Exit report(const ReportFlags& flags);

}  // namespace assay::cli
