#include "cli/mutate.hpp"

#include <algorithm>
#include <array>

#include "cli/installation.hpp"
#include "cli/suite_run.hpp"
#include "cli/suites.hpp"
#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "property/mutants/hunt.hpp"
#include "reports/terminal.hpp"

namespace assay::cli {
namespace {

using mutants::Fate;

/// A caught fault is a pass of the suite, and an unexplained survivor its failure.
void record(const Fate& fate, Ledger& ledger) {
  // In the order of Fate::Kind.
  constexpr std::array kStatuses = {Status::pass, Status::skip, Status::known, Status::fail};
  const Status status = kStatuses.at(static_cast<std::size_t>(fate.kind));
  const Signature& op = *fate.op;
  const ResultKey key{"mutate",
                      std::string(op.family),
                      std::string(op.name),
                      fmt::format("{}: {}", fate.realistic ? "realistic" : "generic", fate.fault),
                      op.supports(DType::f32) ? DType::f32 : op.dtypes.front(),
                      Direction::forward};
  ledger.update(key, [&](Result& result) {
    result.status = status;
    result.cases = was_run(status) ? 1 : 0;
    result.reason = status == Status::pass ? "caught by " + fate.detail : fate.detail;
    if (is_failure(status)) {
      result.failures.push_back({status, "survived", fate.detail});
    }
  });
}

std::string score(const std::vector<Fate>& fates, bool realistic) {
  const auto count = [&](Fate::Kind kind) {
    return std::ranges::count_if(
        fates, [&](const Fate& fate) { return fate.realistic == realistic && fate.kind == kind; });
  };
  const auto caught = count(Fate::Kind::caught);
  const auto planted = caught + count(Fate::Kind::explained) + count(Fate::Kind::survived);
  std::string text =
      fmt::format("{}: {} of {} caught", realistic ? "realistic" : "generic", caught, planted);
  if (planted > 0) {
    // Rounded down, so that a survivor never reads as 100%.
    const auto tenths = 1000 * caught / planted;
    text += fmt::format(" ({}.{}%)", tenths / 10, tenths % 10);
  }
  if (const auto harmless = count(Fate::Kind::no_effect); harmless > 0) {
    text += fmt::format("; {} more cannot affect their op", harmless);
  }
  return text;
}

}  // namespace

Exit mutate(const CheckFlags& flags) {
  const auto explanations =
      mutants::read_explanations(installation::cases_folder() / "survivors.json");
  SuiteRun run(flags);
  run.settings.shrink = false;
  const std::vector<const Signature*> ops = ops_among(topics_of(run.checks));
  std::vector<std::vector<Fate>> fates_by_op(ops.size());
  reports::Terminal terminal;
  run.perform([&] {
    run.jobs.run_each(ops.size(), [&](Job& job, std::size_t index) {
      terminal.show_progress(static_cast<double>(index) / static_cast<double>(ops.size()),
                             ops[index]->name);
      fates_by_op[index] = mutants::hunt(job, *ops[index], run.checks, run.settings, explanations);
      for (const Fate& fate : fates_by_op[index]) {
        record(fate, run.ledger);
      }
    });
  });
  terminal.clear_progress();

  std::vector<Fate> fates;
  for (const std::vector<Fate>& of_op : fates_by_op) {
    fates.insert(fates.end(), of_op.begin(), of_op.end());
  }
  for (const Fate& fate : fates) {
    if (fate.kind == Fate::Kind::survived || fate.kind == Fate::Kind::explained) {
      fmt::print("{:<10} {}: {} ({})\n",
                 fate.kind == Fate::Kind::survived ? "SURVIVED" : "explained", fate.op->name,
                 fate.fault, fate.detail);
    }
  }
  fmt::print("{}\n{}\n", score(fates, /*realistic=*/false), score(fates, /*realistic=*/true));
  return run.conclude();
}

}  // namespace assay::cli
