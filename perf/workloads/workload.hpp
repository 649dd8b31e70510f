#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "harness/c_worker/tensors.hpp"
#include "harness/support/field.hpp"
#include "perf/names.hpp"

namespace assay::perf {

using namespace harness;

/// A benchmark's tensors and code inside the subject's worker. Its functions may throw a Refusal or
/// an assay::Error; one that starts with `unsupported:` or `skipped:` is no failure.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Makes `count` calls or steps, without waiting for the device. The side "raw" never comes here:
  /// it is the subject's side with the workarounds off.
  virtual void repeat(std::string_view side, std::int64_t count) = 0;

  /// Does the work on the fresh workload and sums the outcome up in one number, which must be
  /// finite and the same on every side. Throws a Refusal if it can tell that the result is wrong.
  virtual double digest(std::string_view side) = 0;
};

/// For a description of one of the factory's kinds. The C++ header is ready for use.
using WorkloadFactory = std::unique_ptr<Workload> (*)(const Tensors& tensors,
                                                      const Field& description);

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
