#pragma once

#include "cli/options.hpp"

namespace assay::cli {

struct MergeFlags {
  std::vector<std::string> folders;
  std::string out;
};

/// `assay merge`.
Exit merge(const MergeFlags& flags);

}  // namespace assay::cli
