#pragma once

#include "harness/subject_options.hpp"

namespace assay::harness {

/// Loads the subject and answers the driver's requests on standard input and output until they end.
void serve_subject(const SubjectOptions& options);

}  // namespace assay::harness
