#pragma once

// perf/training_benchmarks.cpp writes these workloads' descriptions.

#include "perf/workloads/workload.hpp"

namespace assay::perf {

/// The kind "training".
std::unique_ptr<Workload> make_training_workload(const Tensors& tensors, const Field& description);

/// The kinds "optimizer" and "clipping".
std::unique_ptr<Workload> make_optimizer_workload(const Tensors& tensors, const Field& description);

/// The kinds "transfer" and "all_reduce".
std::unique_ptr<Workload> make_device_workload(const Tensors& tensors, const Field& description);

}  // namespace assay::perf
