#pragma once

#include <cstdint>
#include <string>

#include "reports/store/stored_run.hpp"

namespace assay::reports {

/// How a run ended, taken by itself.
struct Conclusion {
  enum class Kind : std::uint8_t { held, failed, could_not_run };

  Kind kind;
  /// "passed", "failed in 3 results"...
  std::string text;
};

Conclusion conclusion_of(const StoredRun& run);

/// The Markdown for a CI job's page: the verdict first, and bounded in size. `baseline` may be
/// null.
std::string job_page(const StoredRun& run, const StoredRun* baseline);

}  // namespace assay::reports
