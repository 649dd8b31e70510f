#pragma once

#include <optional>
#include <vector>

#include "harness/judge/outcome.hpp"
#include "harness/process/subject_options.hpp"

namespace assay::harness {

class Tensors;

/// A suite's part in the worker. It gives nothing for a request whose "do" is not one of its own.
using RequestHandler = std::optional<Outcome> (*)(const Tensors& tensors, const Field& request);

/// Loads the subject and answers the driver's requests on standard input and output until they end.
void serve_subject(const SubjectOptions& options, const std::vector<RequestHandler>& handlers);

}  // namespace assay::harness
