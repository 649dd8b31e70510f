#include "harness/run/local_ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/support/threads.hpp"

namespace assay::harness {

LocalRanks::LocalRanks(JobOptions options, int count)
    : options_(std::move(options)), count_(count) {}

std::vector<Outcome> LocalRanks::request_each(std::vector<Json> messages) {
  if (!folder_) {
    folder_.emplace();
  }
  if (workers_.empty()) {
    start_workers();
  }
  const std::string rendezvous = fmt::format("file://{}/{}", folder_->path().string(), requests_++);
  std::vector<Outcome> outcomes(count_);
  run_on_threads(count_, [&](int rank) {
    Json& message = messages.at(rank);
    add_membership(message, {rendezvous, rank, count_, rank_timeout_seconds(options_.timeout)});
    outcomes[rank] = workers_[rank]->request(message);
  });
  const auto failed = [](const Outcome& outcome) {
    return outcome.device_lost || (outcome.problem && is_failure(outcome.problem->status));
  };
  if (std::ranges::any_of(outcomes, failed)) {
    workers_.clear();
  }
  return outcomes;
}

std::vector<Outcome> LocalRanks::request(const Json& message) {
  return request_each(std::vector<Json>(count_, message));
}

void LocalRanks::start_workers() {
  std::vector<std::unique_ptr<WorkerSubject>> workers(count_);
  run_on_threads(count_, [&](int rank) {
    SubjectOptions subject = options_.subject;
    if (subject.device.type == DeviceType::cuda && count_ > 1) {
      subject.device.index = rank;
    }
    workers[rank] = std::make_unique<WorkerSubject>(subject, options_.timeout);
    // Loading libtorch must not count against the time-out of a rank that is ready.
    workers[rank]->build();
  });
  workers_ = std::move(workers);
}

}  // namespace assay::harness
