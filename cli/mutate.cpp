#include "cli/mutate.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "cli/installation.hpp"
#include "cli/suite_run.hpp"
#include "cli/suites.hpp"
#include "e2e/hunt.hpp"
#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "property/mutants/hunt.hpp"
#include "reports/terminal.hpp"

namespace assay::cli {
namespace {

using mutants::Fate;
using mutants::FaultKind;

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

void record(const Fate& fate, Ledger& ledger) {
  // In the order of Fate::Kind.
  constexpr std::array kStatuses = {Status::pass, Status::skip, Status::known, Status::fail};
  const Status status = kStatuses.at(static_cast<std::size_t>(fate.kind));
  const Signature& op = *fate.op;
  const ResultKey key{"mutate",
                      std::string(op.family),
                      std::string(op.name),
                      fmt::format("{}: {}", name_of(fate.fault_kind), fate.fault),
                      op.supports(DType::f32) ? DType::f32 : op.dtypes.front(),
                      Direction::forward};
  record(key, status, fate.detail, ledger);
}

void record(const e2e::Fate& fate, const Topic& model, Ledger& ledger) {
  const ResultKey key{"mutate",
                      std::string(model.family),
                      std::string(model.name),
                      fmt::format("{}: {}", kTraining, fate.sabotage->name),
                      fate.sabotage->variant.dtype,
                      Direction::backward};
  record(key, fate.status, fate.detail, ledger);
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

std::string score(const std::vector<Fate>& fates, FaultKind fault_kind) {
  const auto count = [&](Fate::Kind kind) {
    return std::ranges::count_if(fates, [&](const Fate& fate) {
      return fate.fault_kind == fault_kind && fate.kind == kind;
    });
  };
  const auto caught = count(Fate::Kind::caught);
  const auto planted = caught + count(Fate::Kind::explained) + count(Fate::Kind::survived);
  std::string text = score(name_of(fault_kind), caught, planted);
  if (const auto harmless = count(Fate::Kind::no_effect); harmless > 0) {
    text += fmt::format("; {} more cannot affect their op", harmless);
  }
  return text;
}

void report(const std::vector<Fate>& fates, const std::vector<FaultKind>& kinds) {
  for (const Fate& fate : fates) {
    if (fate.kind == Fate::Kind::survived || fate.kind == Fate::Kind::explained) {
      fmt::print("{:<10} {}: {} ({})\n",
                 fate.kind == Fate::Kind::survived ? "SURVIVED" : "explained", fate.op->name,
                 fate.fault, fate.detail);
    }
  }
  for (const FaultKind kind : kinds) {
    fmt::print("{}\n", score(fates, kind));
  }
}

/// A sabotage counts once, and as caught only if no model let it through.
void report(const std::vector<e2e::Fate>& fates) {
  std::map<const e2e::Sabotage*, Status> worst;
  for (const auto& [sabotage, model, status, detail] : fates) {
    worst[sabotage] = std::max(worst[sabotage], status);
    if (status != Status::pass) {
      fmt::print("{:<10} {}: {} ({})\n", is_failure(status) ? "SURVIVED" : "skipped", model->name,
                 sabotage->name, detail);
    }
  }
  const auto count = [&](Status status) {
    return std::ranges::count_if(worst, [&](const auto& item) { return item.second == status; });
  };
  const auto caught = count(Status::pass);
  fmt::print("{}, in {} runs\n", score(kTraining, caught, caught + count(Status::fail)),
             std::ranges::count_if(fates, was_run, &e2e::Fate::status));
}

Topic topic_of(const Signature* op) { return op; }
Topic topic_of(const Check& check) { return check.topic; }

/// Calls `hunt(job, item)` for each item on the run's jobs, and joins the lists that it returns.
template <class Item, class Hunt>
auto hunt_each(SuiteRun& run, const std::vector<Item>& items, const Hunt& hunt) {
  using Fates = std::invoke_result_t<Hunt, Job&, const Item&>;
  std::vector<Fates> by_item(items.size());
  reports::Terminal terminal;
  run.jobs.run_each(items.size(), [&](Job& job, std::size_t index) {
    terminal.show_progress(static_cast<double>(index) / static_cast<double>(items.size()),
                           topic_of(items[index]).name);
    by_item[index] = hunt(job, items[index]);
  });
  terminal.clear_progress();
  Fates all;
  for (Fates& fates : by_item) {
    std::ranges::move(fates, std::back_inserter(all));
  }
  return all;
}

void plant_op_faults(SuiteRun& run, const std::vector<FaultKind>& kinds,
                     const std::vector<mutants::Explanation>& explanations) {
  const std::vector<const Signature*> ops = ops_among(topics_of(run.checks));
  if (ops.empty() || kinds.empty()) {
    return;
  }
  const auto hunted = hunt_each(run, ops, [&](Job& job, const Signature* op) {
    std::vector<Fate> fates =
        mutants::hunt(job, *op, run.checks, run.settings, kinds, explanations);
    for (const Fate& fate : fates) {
      record(fate, run.ledger);
    }
    if (fates.empty()) {
      const Check none{"mutate", "none", op};
      record(none.key(op->dtypes.front(), Direction::forward), Status::skip,
             "no fault was planted: the subject lacks the op, or no chosen kind applies",
             run.ledger);
    }
    return fates;
  });
  report(hunted, kinds);
}

void plant_sabotages(SuiteRun& run, const SubjectFlags& subject) {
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
  e2e::Hunter hunter(subject.job_options(), simulated.job_options(), installation::cases_folder());
  report(hunt_each(run, checks, [&](Job& job, const Check& check) {
    std::vector<e2e::Fate> fates = hunter.hunt(job.subject, check, run.settings.dtypes);
    for (const e2e::Fate& fate : fates) {
      record(fate, check.topic, run.ledger);
    }
    return fates;
  }));
}

}  // namespace

std::vector<std::string> fault_kind_names() {
  std::vector<std::string> names(mutants::kFaultKindNames.begin(), mutants::kFaultKindNames.end());
  names.emplace_back(kTraining);
  return names;
}

Exit mutate(const MutateFlags& flags) {
  const auto is_wanted = [&](std::string_view kind) {
    return flags.kinds.empty() || std::ranges::count(flags.kinds, kind) > 0;
  };
  std::vector<FaultKind> kinds;
  for (std::size_t index = 0; index < mutants::kFaultKindNames.size(); ++index) {
    if (is_wanted(mutants::kFaultKindNames.at(index))) {
      kinds.push_back(static_cast<FaultKind>(index));
    }
  }
  const auto explanations =
      mutants::read_explanations(installation::cases_folder() / "survivors.json");
  SuiteRun run(flags, "mutate");
  run.settings.shrink = false;
  run.perform([&] {
    plant_op_faults(run, kinds, explanations);
    if (is_wanted(kTraining)) {
      plant_sabotages(run, flags.subject);
    }
  });
  return run.conclude();
}

}  // namespace assay::cli
