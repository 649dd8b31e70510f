#pragma once

#include <mutex>
#include <set>
#include <string>

#include "harness/support/files.hpp"

namespace assay::reports::dashboard {

/// The files of a site. It replaces those of an earlier one, and touches no others.
class SiteFolder {
 public:
  /// Writes nothing yet. Throws an Error if the site would overwrite what is not a dashboard's.
  explicit SiteFolder(harness::Path folder);

  /// Writes a script that hands the data to the page under that name. From any thread.
  void write_data(const std::string& name, const harness::Json& data);

  /// Writes index.html with the overview in it, and then removes the earlier site's data.
  void finish(const harness::Json& overview);

 private:
  harness::Path folder_;
  std::mutex mutex_;
  std::set<harness::Path> data_files_;
};

}  // namespace assay::reports::dashboard
