#include "e2e/judge/planting.hpp"

#include <algorithm>
#include <optional>

#include "harness/judge/judge.hpp"
#include "harness/support/append.hpp"

namespace assay::e2e {
namespace {

using harness::Status;
using harness::Verdict;
using Chosen = std::vector<const PlantedFault*>;

Chosen faults_of(const harness::Check& check, bool on_device) {
  Chosen chosen;
  for (const PlantedFault& fault : faults()) {
    if (fault.variant.name == check.name && fault.needs_device == on_device &&
        std::ranges::count(fault.models, check.topic.name) > 0) {
      chosen.push_back(&fault);
    }
  }
  return chosen;
}

FaultResult try_one(TrainingJudge& judge, harness::Subject& subject, Run run,
                    const PlantedFault& fault) {
  run.fault = fault.name;
  const JudgedRun judged = judge.judge_run(subject, run);
  const harness::Verdicts& verdicts = judged.verdicts;
  const auto result = [&](Status status, std::string detail) {
    return FaultResult{&fault, run.recipe, status, std::move(detail)};
  };
  if (const Verdict* failure = harness::first_failure(verdicts)) {
    // A planted fault that ends the run with an error has put no assertion to the test.
    return judged.complete ? result(Status::pass, failure->message)
                           : result(Status::fail, "it broke the run: " + failure->message);
  }
  const auto not_run = std::ranges::find_if_not(verdicts, harness::was_run, &Verdict::status);
  if (!judged.complete || (fault.needs_device && not_run != verdicts.end())) {
    return result(Status::skip, not_run->message);
  }
  return result(Status::fail, "every assertion held");
}

/// With an `obstacle`, all are skipped for that reason.
std::vector<FaultResult> try_each(TrainingJudge& judge, harness::Subject& subject, const Run& run,
                                  const Chosen& chosen, std::optional<std::string> obstacle = {}) {
  if (!obstacle && !chosen.empty()) {
    const JudgedRun clean = judge.judge_run(subject, run);
    if (const Verdict* failure = harness::first_failure(clean.verdicts)) {
      throw harness::Error("{} {} fails without a planted fault: {}", run.recipe->name,
                           run.variant.name, failure->message);
    }
    if (!clean.complete) {
      obstacle = clean.verdicts.front().message;
    }
  }
  std::vector<FaultResult> results;
  results.reserve(chosen.size());
  for (const PlantedFault* fault : chosen) {
    results.push_back(obstacle ? FaultResult{fault, run.recipe, Status::skip, *obstacle}
                               : try_one(judge, subject, run, *fault));
  }
  return results;
}

}  // namespace

Planter::Planter(const harness::JobOptions& workers, const harness::JobOptions& simulated,
                 const harness::Path& cases_folder)
    : judge_(workers, cases_folder),
      simulated_judge_(simulated, cases_folder),
      simulated_(simulated.subject, simulated.timeout) {}

std::vector<FaultResult> Planter::plant_all(harness::Subject& subject, const harness::Check& check,
                                            const std::vector<harness::DType>& dtypes) {
  const auto* variant = std::ranges::find(kVariants, check.name, &Variant::name);
  if (variant == kVariants.end() ||
      (!dtypes.empty() && std::ranges::count(dtypes, variant->dtype) == 0)) {
    return {};
  }
  const Run run{&nn::recipe_named(check.topic.name), *variant};
  std::vector<FaultResult> results =
      try_each(judge_, subject, run, faults_of(check, /*on_device=*/false));
  if (const Chosen chosen = faults_of(check, /*on_device=*/true); !chosen.empty()) {
    harness::append(results, plant_on_device(run, chosen));
  }
  return results;
}

std::vector<FaultResult> Planter::plant_on_device(const Run& run, const Chosen& chosen) {
  const std::scoped_lock lock(simulated_mutex_);
  try {
    simulated_.build();
  } catch (const harness::Error& error) {
    // Another project's library need not know the simulated device.
    return try_each(simulated_judge_, simulated_, run, chosen, error.what());
  }
  return try_each(simulated_judge_, simulated_, run, chosen);
}

}  // namespace assay::e2e
