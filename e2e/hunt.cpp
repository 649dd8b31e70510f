#include "e2e/hunt.hpp"

#include <algorithm>
#include <iterator>

#include "harness/judge.hpp"

namespace assay::e2e {
namespace {

using harness::Status;
using harness::Verdict;
using Chosen = std::vector<const Sabotage*>;

Chosen sabotages_of(const harness::Check& check, bool on_device) {
  Chosen chosen;
  for (const Sabotage& sabotage : sabotages()) {
    if (sabotage.variant.name == check.name && sabotage.needs_device == on_device &&
        std::ranges::count(sabotage.models, check.topic.name) > 0) {
      chosen.push_back(&sabotage);
    }
  }
  return chosen;
}

std::vector<Fate> skip_all(const Run& run, const Chosen& chosen, const std::string& reason) {
  std::vector<Fate> fates;
  fates.reserve(chosen.size());
  for (const Sabotage* sabotage : chosen) {
    fates.push_back({sabotage, run.recipe, Status::skip, reason});
  }
  return fates;
}

Fate try_one(Examiner& examiner, harness::Subject& subject, Run run, const Sabotage& sabotage) {
  run.sabotage = sabotage.name;
  const Examination examination = examiner.examine(subject, run);
  const harness::Verdicts& verdicts = examination.verdicts;
  const auto fate = [&](Status status, std::string detail) {
    return Fate{&sabotage, run.recipe, status, std::move(detail)};
  };
  if (const Verdict* failure = harness::first_failure(verdicts)) {
    // A sabotage that ends the run with an error has put no assertion to the test.
    return examination.complete ? fate(Status::pass, failure->message)
                                : fate(Status::fail, "it broke the run: " + failure->message);
  }
  const auto not_run = std::ranges::find_if_not(verdicts, harness::was_run, &Verdict::status);
  if (!examination.complete || (sabotage.needs_device && not_run != verdicts.end())) {
    return fate(Status::skip, not_run->message);
  }
  return fate(Status::fail, "every assertion held");
}

std::vector<Fate> try_each(Examiner& examiner, harness::Subject& subject, const Run& run,
                           const Chosen& chosen) {
  if (chosen.empty()) {
    return {};
  }
  const Examination clean = examiner.examine(subject, run);
  if (const Verdict* failure = harness::first_failure(clean.verdicts)) {
    throw harness::Error("{} {} fails without a sabotage: {}", run.recipe->name, run.variant.name,
                         failure->message);
  }
  if (!clean.complete) {
    return skip_all(run, chosen, clean.verdicts.front().message);
  }
  std::vector<Fate> fates;
  fates.reserve(chosen.size());
  for (const Sabotage* sabotage : chosen) {
    fates.push_back(try_one(examiner, subject, run, *sabotage));
  }
  return fates;
}

}  // namespace

Hunter::Hunter(const harness::JobOptions& workers, const harness::JobOptions& simulated,
               const harness::Path& cases_folder)
    : examiner_(workers, cases_folder),
      simulated_examiner_(simulated, cases_folder),
      simulated_(simulated.worker_program, simulated.subject, simulated.timeout) {}

std::vector<Fate> Hunter::hunt(harness::Subject& subject, const harness::Check& check,
                               const std::vector<harness::DType>& dtypes) {
  const auto* variant = std::ranges::find(kVariants, check.name, &Variant::name);
  if (variant == kVariants.end() ||
      (!dtypes.empty() && std::ranges::count(dtypes, variant->dtype) == 0)) {
    return {};
  }
  const Run run{&nn::recipe_named(check.topic.name), *variant};
  std::vector<Fate> fates =
      try_each(examiner_, subject, run, sabotages_of(check, /*on_device=*/false));
  if (const Chosen chosen = sabotages_of(check, /*on_device=*/true); !chosen.empty()) {
    std::ranges::move(hunt_on_device(run, chosen), std::back_inserter(fates));
  }
  return fates;
}

std::vector<Fate> Hunter::hunt_on_device(const Run& run, const Chosen& chosen) {
  const std::scoped_lock lock(simulated_mutex_);
  try {
    simulated_.build();
  } catch (const harness::Error& error) {
    // Another project's library need not know the simulated device.
    return skip_all(run, chosen, error.what());
  }
  return try_each(simulated_examiner_, simulated_, run, chosen);
}

}  // namespace assay::e2e
