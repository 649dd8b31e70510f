#include "e2e/judge/training_judge.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "e2e/judge/verdicts.hpp"
#include "harness/support/append.hpp"

namespace assay::e2e {
namespace {

using Execution = Variant::Execution;
using harness::Outcome;

constexpr int kRanks = 2;
constexpr harness::Seconds kLeastTimeoutForLarge{1800};

/// A rank that crashed explains the errors of the others, so the gravest problem comes first.
std::optional<harness::Problem> gravest_problem(const std::vector<Outcome>& ranks) {
  const auto gravity = [](const Outcome& rank) {
    return rank.problem ? std::optional(rank.problem->status) : std::nullopt;
  };
  return std::ranges::max_element(ranks, {}, gravity)->problem;
}

}  // namespace

harness::Json train_request(const Run& run) {
  harness::Json request = {{"do", "train"},
                           {"model", run.recipe->name},
                           {"variant", run.variant.name},
                           {"seed", run.seed}};
  if (!run.fault.empty()) {
    request["fault"] = run.fault;
  }
  return request;
}

TrainingJudge::TrainingJudge(harness::JobOptions workers, harness::Path cases_folder)
    : workers_(std::move(workers)),
      cases_folder_(std::move(cases_folder)),
      ranks_(workers_, kRanks) {}

JudgedRun TrainingJudge::judge_run(harness::Subject& subject, const Run& run) {
  if (const auto reason = obstacle(subject, run.variant)) {
    return {{skipped(*reason)}};
  }
  const std::vector<Outcome> ranks = train(subject, run);
  JudgedRun judged = judge_alone(ranks);
  if (!judged.complete) {
    return judged;
  }

  const bool is_eager = run.variant.execution == Execution::eager;
  const Variant& followed = is_eager ? run.variant : kPlain;
  // The stored bounds are those of products in full f32.
  const bool is_coarser = workers_.subject.tf32 && followed.dtype == harness::DType::f32;
  const Trajectory trajectory = run.seed == kStoredSeed && !is_coarser
                                    ? stored_trajectory(cases_folder_, *run.recipe, followed)
                                    : fresh_trajectory(workers_, *run.recipe, followed, run.seed);
  judged.reference_losses = losses_of(trajectory);
  judged.verdicts.push_back(judge_trajectory(ranks.front(), trajectory));
  if (!is_eager) {
    const Outcome plain = train(subject, {run.recipe, kPlain, run.seed}).front();
    const char* name = ranks.size() > 1 ? "the run on one rank" : "the eager run";
    judged.verdicts.push_back(judge_likeness(ranks.front(), plain, name, trajectory));
  }
  if (ranks.size() > 1) {
    judged.verdicts.push_back(judge_agreement(ranks));
  }
  return judged;
}

JudgedRun TrainingJudge::judge_large(const harness::Json& request) const {
  harness::WorkerSubject subject(workers_.subject,
                                 std::max(workers_.timeout, kLeastTimeoutForLarge));
  return judge_alone({subject.request(request)});
}

std::optional<std::string> TrainingJudge::obstacle(harness::Subject& subject,
                                                   const Variant& variant) const {
  const harness::DeviceType device = workers_.subject.device.type;
  if (variant.execution == Execution::graph && device != harness::DeviceType::cuda) {
    return "graph capture needs --device cuda";
  }
  if (variant.execution == Execution::data_parallel) {
    if (device == harness::DeviceType::sim) {
      return "a plug-in device has no collectives";
    }
    if (device == harness::DeviceType::cuda && count_gpus(subject) < kRanks) {
      return "data-parallel training over NCCL needs a second GPU";
    }
  }
  return std::nullopt;
}

std::vector<Outcome> TrainingJudge::train(harness::Subject& subject, const Run& run) {
  harness::Json request = train_request(run);
  request["keep_tensors"] = true;
  if (run.variant.execution != Execution::data_parallel) {
    return {subject.request(request)};
  }
  const std::scoped_lock lock(ranks_mutex_);
  return ranks_.request(request);
}

JudgedRun TrainingJudge::judge_alone(const std::vector<Outcome>& ranks) const {
  JudgedRun judged{.losses = series_of(ranks.front(), output::kLoss)};
  if (const auto problem = gravest_problem(ranks)) {
    judged.verdicts = {verdict_on(*problem)};
    return judged;
  }
  judged.complete = true;
  for (const Outcome& rank : ranks) {
    judged.verdicts.push_back(judge_progress(rank));
    harness::append(judged.verdicts, judge_residency(rank, workers_.subject.device));
    harness::append(judged.verdicts, judge_resources(rank, workers_.subject.device));
  }
  return judged;
}

}  // namespace assay::e2e
