#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "harness/process/launch.hpp"
#include "harness/run/local_ranks.hpp"
#include "harness/run/session.hpp"

namespace assay::property::collective {

/// The outcomes of the ranks that this process speaks for.
using RankOutcomes = std::map<int, harness::Outcome>;

/// The groups that a run's checks share: workers that it starts itself or, under a launcher, the
/// one group in which the job's own worker is a rank.
class Ranks {
 public:
  using MessageFor = std::function<harness::Json(int rank)>;

  explicit Ranks(harness::JobOptions workers)
      : workers_(std::move(workers)), launch_(harness::launch_in_environment()) {}

  /// A check holds this while it uses the rest.
  [[nodiscard]] std::unique_lock<std::mutex> claim() { return std::unique_lock(mutex_); }

  [[nodiscard]] bool are_launched() const { return launch_.has_value(); }

  /// The sizes of the groups to check, ascending.
  const std::vector<int>& sizes(harness::Session& session);

  /// After too many failures the outcomes are skips: each may cost a whole time-out.
  RankOutcomes ask(harness::Session& session, int size, const MessageFor& message_for);

  /// For a request that is meant to fail. Not under a launcher.
  RankOutcomes ask_local(int size, const MessageFor& message_for);

 private:
  harness::JobOptions workers_;
  std::optional<harness::Launch> launch_;
  std::mutex mutex_;
  std::vector<int> sizes_;
  std::map<int, harness::LocalRanks> local_by_size_;
  int failures_ = 0;
};

}  // namespace assay::property::collective
