#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "harness/c_worker/group.hpp"
#include "harness/run/jobs.hpp"
#include "harness/support/temporary_folder.hpp"

namespace assay::harness {

/// Subject workers on this host that act as the ranks of one group. On CUDA, rank r of several
/// has device r. They start at the first request, and all start anew after one has failed.
class LocalRanks {
 public:
  LocalRanks(JobOptions options, int count);
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;

  [[nodiscard]] int size() const { return count_; }

  /// Sends rank r `messages[r]`, all at the same time, with the Membership of a new group added.
  std::vector<Outcome> request_each(std::vector<Json> messages);
  std::vector<Outcome> request(const Json& message);

 private:
  void start_workers();

  JobOptions options_;
  int count_;
  /// Holds the rendezvous files. Empty before the first request.
  std::optional<TemporaryFolder> folder_;
  int requests_ = 0;
  std::vector<std::unique_ptr<WorkerSubject>> workers_;
};

}  // namespace assay::harness
