#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "harness/support/files.hpp"

namespace assay::reports::dashboard {

inline constexpr std::string_view kPageFile = "index.html";
inline constexpr std::string_view kFilesFolder = "dashboard-files";
/// All that `write_site` puts into its folder.
inline constexpr std::array<std::string_view, 2> kSiteContents = {kPageFile, kFilesFolder};

struct Site {
  /// How many runs it shows. If none could be read, nothing has been written.
  std::size_t runs = 0;
  /// A message for each file that could not be read, which names it. The page shows these too.
  std::vector<std::string> problems;
};

/// Writes the dashboard over the runs' folders into `folder`, which may be one of them.
/// `baselines` are the folders of pinned runs. A dashboard that is there is replaced; if something
/// else has a name of `kSiteContents`, this throws an Error and changes nothing.
Site write_site(const harness::Path& folder, const std::vector<harness::Path>& runs,
                const std::vector<harness::Path>& baselines = {});

}  // namespace assay::reports::dashboard
