#include "cli/commands/golden.hpp"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "cases/suite/freeze.hpp"
#include "cli/installation.hpp"
#include "e2e/judge/suite.hpp"
#include "e2e/judge/trajectory.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"
#include "property/suite/golden_inputs.hpp"
#include "property/suite/sampled_inputs.hpp"

namespace assay::cli {
namespace {

/// What the flags select, of all that has stored answers.
struct Selection {
  cases::Ops ops;
  std::vector<const nn::Recipe*> models;
};

Selection select(const OpFlags& flags) {
  std::vector<Topic> all_models;
  std::ranges::transform(nn::recipes(), std::back_inserter(all_models), e2e::topic_of);
  Selection selection;
  for (const Topic& topic : flags.select(all_models)) {
    if (topic.op == nullptr) {
      selection.models.push_back(&nn::recipe_named(topic.name));
    } else if (topic.op->kind == Kind::op) {
      selection.ops.push_back(topic.op);
    }
  }
  if (selection.ops.empty() && selection.models.empty()) {
    throw Error("random ops have no goldens");
  }
  return selection;
}

void for_each_model(Jobs& jobs, const Selection& selection,
                    const std::function<void(const nn::Recipe&, std::size_t)>& task) {
  jobs.run_each(selection.models.size(),
                [&](Job&, std::size_t index) { task(*selection.models[index], index); });
  if (interrupted()) {
    throw Error("interrupted");
  }
}

}  // namespace

Exit refresh_goldens(const GoldenFlags& flags) {
  const Selection selection = select(flags.ops);
  const JobOptions workers = SubjectFlags().job_options();
  Jobs jobs(workers, flags.jobs);
  catch_interrupts();
  cases::refresh_goldens(jobs, installation::cases_folder(), selection.ops,
                         {property::golden_inputs, property::sampled_inputs}, flags.regenerate);
  for_each_model(jobs, selection, [&](const nn::Recipe& model, std::size_t) {
    e2e::refresh_trajectories(workers, installation::cases_folder(), model);
  });
  fmt::print("refreshed the goldens of {} ops and the trajectories of {} models\n",
             selection.ops.size(), selection.models.size());
  return Exit::held;
}

Exit verify_goldens(const GoldenFlags& flags) {
  const Selection selection = select(flags.ops);
  const JobOptions workers = SubjectFlags().job_options();
  Jobs jobs(workers, flags.jobs);
  catch_interrupts();
  auto [count, problems] =
      cases::verify_goldens(jobs, installation::cases_folder(), selection.ops, flags.thorough);
  std::vector<cases::Verification> by_model(selection.models.size());
  for_each_model(jobs, selection, [&](const nn::Recipe& model, std::size_t index) {
    by_model[index] = e2e::verify_trajectories(workers, installation::cases_folder(), model);
  });
  for (const cases::Verification& found : by_model) {
    count += found.cases;
    problems.insert(problems.end(), found.problems.begin(), found.problems.end());
  }
  for (const std::string& problem : problems) {
    fmt::print("{}\n", problem);
  }
  fmt::print("{} stored cases compared with the reference, {} differences\n", count,
             problems.size());
  return problems.empty() ? Exit::held : Exit::failed;
}

}  // namespace assay::cli
