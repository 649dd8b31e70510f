#pragma once

#include "cli/options.hpp"

namespace assay::cli {

struct CompareFlags {
  std::string old_folder;
  std::string new_folder;
  /// In percent. Empty: the default.
  std::optional<double> least_effect;
  /// Where to write the comparison as Markdown too. Empty: nowhere.
  std::string markdown;
};

/// `assay compare`.
Exit compare(const CompareFlags& flags);

}  // namespace assay::cli
