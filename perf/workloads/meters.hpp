#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "harness/c_worker/tensors.hpp"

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

// A control is a fixed piece of work, whose seconds show how fast the machine is just now. The C
// library does it, so neither the subject nor the way in which Assay was built has a say.

/// Needs only the core, and so shows a neighbour on its other hardware thread.
double time_core_control();

/// Copies a block that is too large for the core's own cache, or for any.
class MemoryControl {
 public:
  explicit MemoryControl(bool past_the_caches);

  double time();

 private:
  std::vector<char> buffer_;
  int tries_;
};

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
