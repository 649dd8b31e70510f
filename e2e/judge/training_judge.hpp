#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "e2e/judge/trajectory.hpp"
#include "harness/judge/verdict.hpp"
#include "harness/run/local_ranks.hpp"

namespace assay::e2e {

/// One training run of one of the six models.
struct Run {
  const nn::Recipe* recipe;
  Variant variant;
  /// For any other than the stored one, the reference trains too.
  std::uint64_t seed = kStoredSeed;
  /// Empty: none.
  std::string_view fault;
};

struct JudgedRun {
  harness::Verdicts verdicts;
  std::vector<double> losses;
  std::vector<double> reference_losses;
  /// All steps were taken. Otherwise there is one verdict, which says why not.
  bool complete = false;
};

/// Has subjects train, and judges what they did. Several threads may use one.
class TrainingJudge {
 public:
  TrainingJudge(harness::JobOptions workers, harness::Path cases_folder);

  /// `subject` must be one of the kind that `workers` describes.
  JudgedRun judge_run(harness::Subject& subject, const Run& run);

  /// For a model too large for the reference. It trains in a worker of its own.
  [[nodiscard]] JudgedRun judge_large(const harness::Json& request) const;

 private:
  [[nodiscard]] std::optional<std::string> obstacle(harness::Subject& subject,
                                                    const Variant& variant) const;
  std::vector<harness::Outcome> train(harness::Subject& subject, const Run& run);
  /// All but the comparisons with other runs.
  [[nodiscard]] JudgedRun judge_alone(const std::vector<harness::Outcome>& ranks) const;

  harness::JobOptions workers_;
  harness::Path cases_folder_;
  /// All models take turns on one pair of ranks, which takes longer to start than they to train.
  std::mutex ranks_mutex_;
  harness::LocalRanks ranks_;
};

/// The request for a run that gives only its losses and resources.
harness::Json train_request(const Run& run);

}  // namespace assay::e2e
