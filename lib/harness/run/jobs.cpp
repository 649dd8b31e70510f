#include "harness/run/jobs.hpp"

#include <algorithm>
#include <atomic>

#include "harness/process/interrupt.hpp"
#include "harness/support/threads.hpp"

namespace assay::harness {

Jobs::Jobs(const JobOptions& options, int count) {
  for (int index = 0; index < count; ++index) {
    // Workers cannot be moved, which make_unique's arguments would have to be.
    jobs_.emplace_back(new Job{WorkerSubject(options.subject, options.timeout),
                               Reference(options.reference, options.timeout)});
  }
}

void Jobs::start(std::size_t count) {
  run_on_threads(static_cast<int>(std::min(count, jobs_.size())),
                 [&](int job) { jobs_[job]->subject.description(); });
}

void Jobs::follow_conventions() {
  for (const std::unique_ptr<Job>& job : jobs_) {
    job->reference.follow(first().subject.description().conventions);
  }
}

void Jobs::run_while(const std::function<bool(Job&, std::size_t)>& task) {
  std::atomic<std::size_t> next_index = 0;
  std::atomic<bool> abandoned = false;
  run_on_threads(static_cast<int>(jobs_.size()), [&](int job) {
    try {
      while (!abandoned && !interrupted() && task(*jobs_[job], next_index++)) {
      }
    } catch (const Interrupted&) {
      return;
    } catch (...) {
      abandoned = true;
      throw;
    }
  });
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
