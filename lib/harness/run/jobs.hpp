#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "harness/process/reference.hpp"
#include "harness/process/subject.hpp"

namespace assay::harness {

/// One thread's workers.
struct Job {
  WorkerSubject subject;
  Reference reference;
};

/// How to start the workers of a job.
struct JobOptions {
  SubjectOptions subject;
  Command reference;
  /// For one case.
  Seconds timeout{60};
};

/// Threads with workers of their own, which start when they are first used.
class Jobs {
 public:
  Jobs(const JobOptions& options, int count);

  Job& first() { return *jobs_.front(); }

  /// Starts up to `count` subjects side by side, since a framework takes seconds to load.
  void start(std::size_t count);

  /// Starts the first subject, and has every reference answer by its conventions.
  void follow_conventions();

  /// Calls `task(job, index)` for the indices 0, 1, 2... on all jobs, until a call returns false or
  /// the user interrupts. An exception ends all tasks and is thrown on.
  void run_while(const std::function<bool(Job&, std::size_t)>& task);

  /// The same for the indices below `count`.
  void run_each(std::size_t count, const std::function<void(Job&, std::size_t)>& task);

 private:
  std::vector<std::unique_ptr<Job>> jobs_;
};

}  // namespace assay::harness
