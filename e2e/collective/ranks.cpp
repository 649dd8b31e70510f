#include "e2e/collective/ranks.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace assay::property::collective {

using namespace harness;

const std::vector<int>& Ranks::sizes(Session& session) {
  if (!sizes_.empty()) {
    return sizes_;
  }
  if (launch_) {
    sizes_ = {launch_->size};
  } else if (workers_.subject.device.type != DeviceType::cuda) {
    sizes_ = {2};
  } else if (const int gpus = count_gpus(session.subject()); gpus > 1) {
    sizes_ = {1, gpus};
  } else {
    sizes_ = {1};
  }
  return sizes_;
}

RankOutcomes Ranks::ask(Session& session, int size, const MessageFor& message_for) {
  // Launched ranks cannot agree to start anew.
  const int most_failures = launch_ ? 1 : 3;
  if (failures_ >= most_failures) {
    const Problem skip{Status::skip, Direction::forward, "the group has broken down"};
    return {{launch_ ? launch_->rank : 0, {.problem = skip}}};
  }
  RankOutcomes outcomes;
  if (launch_) {
    Json message = message_for(launch_->rank);
    add_membership(message, {"env://collective", launch_->rank, launch_->size,
                             rank_timeout_seconds(workers_.timeout)});
    outcomes.emplace(launch_->rank, session.subject().request(message));
  } else {
    outcomes = ask_local(size, message_for);
  }
  const auto failed = [](const auto& entry) {
    return entry.second.problem && is_failure(entry.second.problem->status);
  };
  failures_ += std::ranges::any_of(outcomes, failed) ? 1 : 0;
  return outcomes;
}

RankOutcomes Ranks::ask_local(int size, const MessageFor& message_for) {
  std::vector<Json> messages;
  messages.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    messages.push_back(message_for(rank));
  }
  LocalRanks& group = local_by_size_.try_emplace(size, workers_, size).first->second;
  RankOutcomes outcomes;
  for (Outcome& outcome : group.request_each(std::move(messages))) {
    outcomes.emplace(static_cast<int>(outcomes.size()), std::move(outcome));
  }
  return outcomes;
}

}  // namespace assay::property::collective
