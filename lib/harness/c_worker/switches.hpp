#pragma once

#include "harness/c_worker/library.hpp"
#include "harness/process/subject_options.hpp"

namespace assay::harness {

/// Sets the library's process-wide switches. Throws an Error if it lacks one that was asked for.
void apply_switches(const Library& library, const SubjectOptions& options);

}  // namespace assay::harness
