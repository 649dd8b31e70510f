#pragma once

#include "cli/commands/check.hpp"

namespace assay::cli {

struct MutateFlags : CheckFlags {
  /// Empty: all.
  std::vector<std::string> kinds;
};

/// What `--kind` accepts.
std::vector<std::string> fault_kind_names();

/// `assay mutate`: what `assay check` with these flags would catch.
Exit mutate(const MutateFlags& flags);

}  // namespace assay::cli
