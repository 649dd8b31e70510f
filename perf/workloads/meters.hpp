#pragma once

#include <cstdint>
#include <functional>

#include "harness/execution/tensors.hpp"

// What the worker measures with.
namespace assay::perf {

struct Duration {
  double seconds;
  /// Of all the process's threads.
  double cpu_seconds;
};

/// How long `work` and all that it queues on the device take. On CUDA that is by two events.
/// Elsewhere it is by the clock, less any time in which other processes kept the thread waiting.
Duration time_work(const harness::Tensors& tensors, const std::function<void()>& work);

// The seconds that two fixed pieces of work take just now: one that needs only the core, and one
// that needs the shared cache. The C library does them, so neither the subject nor the way in which
// Assay was built has a say.
double time_core_control();
double time_cache_control();

/// The most memory that has been in use, over what was in use at the start: the process's resident
/// memory, or on CUDA the allocator's active bytes.
class PeakMemory {
 public:
  explicit PeakMemory(const harness::Tensors& tensors);

  [[nodiscard]] double bytes() const;

 private:
  const harness::Tensors* tensors_;
  double at_start_ = 0;
};

/// Under callgrind, has it count the instructions of `work` alone into its next file.
void count_instructions(const std::function<void()>& work);

}  // namespace assay::perf
