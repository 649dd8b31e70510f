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

/// Null if the description's "kind" is another factory's. The C++ header is ready for use.
using WorkloadFactory = std::unique_ptr<Workload> (*)(const Tensors& tensors,
                                                      const Field& description);

}  // namespace assay::perf
