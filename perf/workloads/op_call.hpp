#pragma once

#include "perf/workloads/workload.hpp"

namespace assay::perf {

/// The kind "op": a case's call, and its backward pass if it has an upstream gradient.
std::unique_ptr<Workload> make_op_workload(const Tensors& tensors, const Field& description);

}  // namespace assay::perf
