#pragma once

#include "perf/workloads/workload.hpp"

namespace assay::perf {

/// The kind "op": a case's call, and its backward pass if it has an upstream gradient.
std::unique_ptr<Workload> make_op_workload(const Tensors& tensors, const Field& description);

/// The kinds "overhead", a call that does next to no work, and "ceiling", the fastest copy or
/// matrix product that the subject makes on this machine.
std::unique_ptr<Workload> make_single_call(const Tensors& tensors, const Field& description);

/// The kind "training".
std::unique_ptr<Workload> make_training_workload(const Tensors& tensors, const Field& description);

/// The kinds "optimizer" and "clipping".
std::unique_ptr<Workload> make_optimizer_workload(const Tensors& tensors, const Field& description);

/// The kinds "transfer" and "all_reduce".
std::unique_ptr<Workload> make_device_workload(const Tensors& tensors, const Field& description);

}  // namespace assay::perf
