#pragma once

#include "perf/workloads/workload.hpp"

namespace assay::perf {

/// The kinds "overhead", a call that does next to no work, and "ceiling", the fastest copy or
/// matrix product that the subject makes on this machine.
std::unique_ptr<Workload> make_yardstick(const Tensors& tensors, const Field& description);

}  // namespace assay::perf
