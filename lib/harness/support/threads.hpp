#pragma once

#include <functional>
#include <future>
#include <vector>

namespace assay::harness {

/// Calls `task(index)` for the indices below `count`, all at once and each on a thread of its own.
/// An exception is thrown on once all have ended.
inline void run_on_threads(int count, const std::function<void(int)>& task) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.push_back(std::async(std::launch::async, task, index));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

}  // namespace assay::harness
