#include "harness/jobs.hpp"

#include <atomic>
#include <future>

#include "harness/interrupt.hpp"

namespace assay::harness {

Jobs::Jobs(const JobOptions& options, int count) {
  for (int index = 0; index < count; ++index) {
    // Workers cannot be moved, which make_unique's arguments would have to be.
    jobs_.emplace_back(
        new Job{WorkerSubject(options.worker_program, options.subject, options.timeout),
                Reference(options.reference, options.timeout)});
  }
}

void Jobs::run_while(const std::function<bool(Job&, std::size_t)>& task) {
  std::atomic<std::size_t> next_index = 0;
  std::atomic<bool> abandoned = false;
  const auto work = [&](Job* job) {
    try {
      while (!abandoned && !interrupted() && task(*job, next_index++)) {
      }
    } catch (const Interrupted&) {
      return;
    } catch (...) {
      abandoned = true;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(jobs_.size());
  for (const std::unique_ptr<Job>& job : jobs_) {
    threads.push_back(std::async(std::launch::async, work, job.get()));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

void Jobs::run_each(std::size_t count, const std::function<void(Job&, std::size_t)>& task) {
  run_while([&](Job& job, std::size_t index) {
    if (index < count) {
      task(job, index);
    }
    return index < count;
  });
}

}  // namespace assay::harness
