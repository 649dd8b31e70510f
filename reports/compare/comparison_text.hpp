#pragma once

#include <string>

#include "reports/compare/comparison.hpp"

namespace assay::reports {

/// "no regression", "3 regressions", or why the runs cannot be compared.
std::string verdict_of(const Comparison& comparison);

/// For a terminal, with the verdict last.
std::string comparison_text(const Comparison& comparison, const StoredRun& old_run,
                            const StoredRun& new_run);

/// For a CI job's page, with the verdict first.
std::string comparison_markdown(const Comparison& comparison, const StoredRun& old_run,
                                const StoredRun& new_run);

}  // namespace assay::reports
