#pragma once

#include "cli/options/options.hpp"
#include "reports/store/run.hpp"

namespace assay::cli {

/// A run of the subject. Its snippets come from a Python worker, which starts with the first.
reports::Run reported_run(const SubjectFlags& subject, const Path& folder = {});

}  // namespace assay::cli
