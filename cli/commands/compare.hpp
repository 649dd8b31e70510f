#pragma once

#include "cli/options/options.hpp"

namespace assay::reports {
struct StoredRun;
}  // namespace assay::reports

namespace assay::cli {

struct CompareFlags {
  std::string old_folder;
  std::string new_folder;
  /// In percent. Empty: the default.
  std::optional<double> least_effect;
  /// Where to write the comparison as Markdown too. Empty: nowhere.
  std::string markdown;
};

/// A failure outranks a part that could not run.
inline Exit worse_of(Exit one, Exit other) {
  return one == Exit::failed || other == Exit::held ? one : other;
}

/// `assay compare`.
Exit compare(const CompareFlags& flags);

/// The same for runs that have been read, so the flags' folders are not used.
Exit print_comparison(const reports::StoredRun& old_run, const reports::StoredRun& new_run,
                      const CompareFlags& flags = {});

}  // namespace assay::cli
