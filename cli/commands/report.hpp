#pragma once

#include "cli/options/options.hpp"

namespace assay::cli {

struct ReportFlags {
  std::vector<std::string> folders;
  /// The folders of pinned runs. Each run is compared with the one that is most like it.
  std::vector<std::string> baselines;
  std::string out;
};

/// `assay report`.
Exit report(const ReportFlags& flags);

}  // namespace assay::cli
