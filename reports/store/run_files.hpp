#pragma once

#include <string>
#include <vector>

#include "reports/store/run.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// The subfolder in which `assay bench --against` keeps the other library's run.
inline constexpr std::string_view kAgainstFolder = "against";

/// The results of one way to run the subject. A nightly run has several.
struct Pass {
  Run run;
  Results results;
  /// What tells it from the plain pass of the same file, such as "--raw".
  std::string switches;
};

/// Makes the folder. What an earlier run left in it moves to a subfolder `earlier-N`.
void prepare_folder(const Path& folder);

/// Whether `prepare_folder(folder)` would move what is at `path`.
bool would_move(const Path& folder, const Path& path);

/// What results.json holds.
Json results_document(const Json& environment, const std::vector<Pass>& passes);

struct WriteOptions {
  /// The run that the summary and the dashboard compare with. Null: none.
  const StoredRun* baseline = nullptr;
  /// More will follow, so the dashboard is not worth its time yet.
  bool interim = false;
};

/// Writes results.json, and from it junit.xml, summary.md and the dashboard. The folder's
/// benchmarks.json and failures must be there already. A dashboard that cannot be written is only
/// a warning. Returns what a reader of the folder gets.
StoredRun write_run(const Path& folder, const Json& document, const WriteOptions& options = {});

}  // namespace assay::reports
