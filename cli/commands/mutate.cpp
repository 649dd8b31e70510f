#include "cli/commands/mutate.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "cli/installation.hpp"
#include "cli/run/suite_run.hpp"
#include "cli/run/suites.hpp"
#include "e2e/judge/planting.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"
#include "property/planted/planting.hpp"
#include "reports/formats/terminal.hpp"

namespace assay::cli {
namespace {

using planted::FaultKind;
using planted::FaultResult;

constexpr std::string_view kTraining = "training";

/// A caught fault is a pass of the suite, and an unexplained survivor its failure.
void record(const ResultKey& key, Status status, const std::string& detail, Ledger& ledger) {
  ledger.update(key, [&](Result& result) {
    result.status = status;
    result.cases = was_run(status) ? 1 : 0;
    result.reason = status == Status::pass ? "caught by " + detail : detail;
    if (is_failure(status)) {
      result.failures.push_back({status, "survived", detail});
    }
  });
}

void record(const FaultResult& result, Ledger& ledger) {
  // In the order of FaultResult::Kind.
  constexpr std::array kStatuses = {Status::pass, Status::skip, Status::known, Status::fail};
  const Status status = kStatuses.at(static_cast<std::size_t>(result.kind));
  const Signature& op = *result.op;
  const ResultKey key{"mutate",
                      std::string(op.family),
                      std::string(op.name),
                      fmt::format("{}: {}", name_of(result.fault_kind), result.fault),
                      op.supports(DType::f32) ? DType::f32 : op.dtypes.front(),
                      Direction::forward};
  record(key, status, result.detail, ledger);
}

void record(const e2e::FaultResult& result, const Topic& model, Ledger& ledger) {
  const ResultKey key{"mutate",
                      std::string(model.family),
                      std::string(model.name),
                      fmt::format("{}: {}", kTraining, result.fault->name),
                      result.fault->variant.dtype,
                      Direction::backward};
  record(key, result.status, result.detail, ledger);
}

std::string score(std::string_view label, std::int64_t caught, std::int64_t planted) {
  std::string text = fmt::format("{}: {} of {} caught", label, caught, planted);
  if (planted > 0) {
    // Rounded down, so that a survivor never reads as 100%.
    const auto tenths = 1000 * caught / planted;
    text += fmt::format(" ({}.{}%)", tenths / 10, tenths % 10);
  }
  return text;
}

std::string score(const std::vector<FaultResult>& results, FaultKind fault_kind) {
  const auto count = [&](FaultResult::Kind kind) {
    return std::ranges::count_if(results, [&](const FaultResult& result) {
      return result.fault_kind == fault_kind && result.kind == kind;
    });
  };
  const auto caught = count(FaultResult::Kind::caught);
  const auto planted =
      caught + count(FaultResult::Kind::explained) + count(FaultResult::Kind::survived);
  std::string text = score(name_of(fault_kind), caught, planted);
  if (const auto harmless = count(FaultResult::Kind::no_effect); harmless > 0) {
    text += fmt::format("; {} more cannot affect their op", harmless);
  }
  return text;
}

void report(const std::vector<FaultResult>& results, const std::vector<FaultKind>& kinds) {
  for (const FaultResult& result : results) {
    if (result.kind == FaultResult::Kind::survived || result.kind == FaultResult::Kind::explained) {
      fmt::print("{:<10} {}: {} ({})\n",
                 result.kind == FaultResult::Kind::survived ? "SURVIVED" : "explained",
                 result.op->name, result.fault, result.detail);
    }
  }
  for (const FaultKind kind : kinds) {
    fmt::print("{}\n", score(results, kind));
  }
}

/// A planted fault counts once, and as caught only if no model let it through.
void report(const std::vector<e2e::FaultResult>& results) {
  std::map<const e2e::PlantedFault*, Status> worst;
  for (const auto& [fault, model, status, detail] : results) {
    worst[fault] = std::max(worst[fault], status);
    if (status != Status::pass) {
      fmt::print("{:<10} {}: {} ({})\n", is_failure(status) ? "SURVIVED" : "skipped", model->name,
                 fault->name, detail);
    }
  }
  const auto count = [&](Status status) {
    return std::ranges::count_if(worst, [&](const auto& item) { return item.second == status; });
  };
  const auto caught = count(Status::pass);
  fmt::print("{}, in {} runs\n", score(kTraining, caught, caught + count(Status::fail)),
             std::ranges::count_if(results, was_run, &e2e::FaultResult::status));
}

Topic topic_of(const Signature* op) { return op; }
Topic topic_of(const Check& check) { return check.topic; }

/// Calls `hunt(job, item)` for each item on the run's jobs, and joins the lists that it returns.
template <class Item, class Planting>
auto plant_each(SuiteRun& run, const std::vector<Item>& items, const Planting& plant_all) {
  using FaultResults = std::invoke_result_t<Planting, Job&, const Item&>;
  std::vector<FaultResults> by_item(items.size());
  reports::Terminal terminal;
  run.jobs.run_each(items.size(), [&](Job& job, std::size_t index) {
    terminal.show_progress(static_cast<double>(index) / static_cast<double>(items.size()),
                           topic_of(items[index]).name);
    by_item[index] = plant_all(job, items[index]);
  });
  terminal.clear_progress();
  FaultResults all;
  for (FaultResults& results : by_item) {
    std::ranges::move(results, std::back_inserter(all));
  }
  return all;
}

void plant_op_faults(SuiteRun& run, const std::vector<FaultKind>& kinds,
                     const std::vector<planted::Explanation>& explanations) {
  const std::vector<const Signature*> ops = ops_among(topics_of(run.checks));
  if (ops.empty() || kinds.empty()) {
    return;
  }
  const auto planted = plant_each(run, ops, [&](Job& job, const Signature* op) {
    std::vector<FaultResult> results =
        planted::plant_all(job, *op, run.checks, run.settings, kinds, explanations);
    for (const FaultResult& result : results) {
      record(result, run.ledger);
    }
    if (results.empty()) {
      const Check none{"mutate", "none", op};
      record(none.key(op->dtypes.front(), Direction::forward), Status::skip,
             "no fault was planted: the subject lacks the op, or no chosen kind applies",
             run.ledger);
    }
    return results;
  });
  report(planted, kinds);
}

void plant_training_faults(SuiteRun& run, const SubjectFlags& subject) {
  std::vector<Check> checks = run.checks;
  std::erase_if(checks, [](const Check& check) { return check.suite != "e2e"; });
  if (checks.empty()) {
    return;
  }
  const SubjectFlags simulated{.library = subject.library,
                               .prefix = subject.prefix,
                               .device = "sim",
                               .raw = subject.raw,
                               .timeout_seconds = subject.timeout_seconds};
  e2e::Planter planter(subject.job_options(), simulated.job_options(),
                       installation::cases_folder());
  report(plant_each(run, checks, [&](Job& job, const Check& check) {
    std::vector<e2e::FaultResult> results =
        planter.plant_all(job.subject, check, run.settings.dtypes);
    for (const e2e::FaultResult& result : results) {
      record(result, check.topic, run.ledger);
    }
    return results;
  }));
}

}  // namespace

std::vector<std::string> fault_kind_names() {
  std::vector<std::string> names(planted::kFaultKindNames.begin(), planted::kFaultKindNames.end());
  names.emplace_back(kTraining);
  return names;
}

Exit mutate(const MutateFlags& flags) {
  const auto is_wanted = [&](std::string_view kind) {
    return flags.kinds.empty() || std::ranges::count(flags.kinds, kind) > 0;
  };
  std::vector<FaultKind> kinds;
  for (std::size_t index = 0; index < planted::kFaultKindNames.size(); ++index) {
    if (is_wanted(planted::kFaultKindNames.at(index))) {
      kinds.push_back(static_cast<FaultKind>(index));
    }
  }
  auto explanations = planted::read_explanations(installation::cases_folder() / "survivors.json");
  SuiteRun run(flags, "mutate");
  std::erase_if(explanations, [&](const planted::Explanation& explanation) {
    const std::vector<std::string>& subjects = explanation.subjects;
    return !subjects.empty() && std::ranges::count(subjects, run.settings.subject.name) == 0;
  });
  run.settings.shrink = false;
  run.perform([&] {
    plant_op_faults(run, kinds, explanations);
    if (is_wanted(kTraining)) {
      plant_training_faults(run, flags.subject);
    }
  });
  return run.conclude();
}

}  // namespace assay::cli
