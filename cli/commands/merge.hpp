#pragma once

#include "cli/options/options.hpp"

namespace assay::cli {

struct MergeFlags {
  std::vector<std::string> folders;
  std::string out;
  /// Empty: the strictest of the shards'.
  std::optional<Severity> fail_on;
};

/// `assay merge`.
Exit merge(const MergeFlags& flags);

}  // namespace assay::cli
