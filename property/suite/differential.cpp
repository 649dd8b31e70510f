#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "harness/judge/error_pool.hpp"
#include "harness/judge/judge.hpp"
#include "harness/support/append.hpp"
#include "property/aims/aimed_targets.hpp"
#include "property/suite/property_suite.hpp"
#include "property/suite/search.hpp"

namespace assay::property {
namespace {

constexpr int kVisitsPerTarget = 1;
// Enough to prove a truncating cast in an op that has one result.
constexpr std::size_t kMostFurtherCases = 1000;
constexpr std::size_t kMostCasesNearProof = 8000;
// Some ops never round, or only in rare cases. So many tries are made for each case that tells.
constexpr std::size_t kTriesPerTellingCase = 12;
constexpr std::size_t kMostCasesForThinPool = 10;

using Cell = std::pair<DType, Direction>;

bool has_wrong_values(const Verdict& verdict) {
  return verdict.status == Status::fail && verdict.elements > 0;
}

/// A failure that goes away without the layouts has another cause than one that stays.
void blame_layouts(Subject& subject, const Case& test, const Answer& answer, Verdicts& verdicts) {
  const Case dense = without_layouts(test);
  if (dense == test || has_overlap(test)) {
    return;
  }
  for (const Verdict& without : judge(dense, answer, subject.run(dense))) {
    for (Verdict& verdict : verdicts) {
      if (has_wrong_values(verdict) && verdict.direction == without.direction &&
          without.status == Status::pass && verdict.cause != "damage") {
        verdict.cause += " in a layout";
      }
    }
  }
}

Verdicts judge_by(const Session& session, const Case& test, const Answer& quick, Effort effort) {
  const Outcome outcome = session.subject().run(test);
  const auto judge_against = [&](const Answer& answer) {
    Verdicts verdicts = judge(test, answer, outcome);
    if (std::ranges::any_of(verdicts, has_wrong_values)) {
      session.examine(test, outcome, verdicts);
      blame_layouts(session.subject(), test, answer, verdicts);
    }
    return verdicts;
  };
  Verdicts verdicts = judge_against(quick);
  const auto is_news = [&](const Verdict& verdict) {
    return has_wrong_values(verdict) && session.explanation(test, verdict) == nullptr &&
           !session.has_failed_so(test, verdict);
  };
  if (effort != Effort::thorough || std::ranges::none_of(verdicts, is_news)) {
    return verdicts;
  }
  // Among very many elements, four runs leave some bound too tight. A few more mostly settle that.
  for (const Effort more : std::set{affordable_effort(test), Effort::thorough}) {
    if (std::ranges::any_of(verdicts, is_news)) {
      verdicts = judge_against(session.reference().answer(test, more));
    }
  }
  return verdicts;
}

Trial try_against_reference(const Session& session, const Draft& draft, Effort effort) {
  Trial trial{draft.call};
  try {
    const Answer answer = session.reference().answer(draft.call, Effort::quick, draft.pattern);
    trial.rejected = answer.rejected;
    if (!answer.rejected) {
      trial.test = complete(draft, answer);
      trial.verdicts = judge_by(session, trial.test, answer, effort);
    }
  } catch (const ReferenceFailure& failure) {
    trial.verdicts = {{draft.pattern ? Direction::backward : Direction::forward, failure.status,
                       "reference", failure.what()}};
  }
  return trial;
}

/// Drawn upstream gradients have few digits, so their sums are exact and show no rounding.
Draft with_full_digits(Draft draft) {
  if (draft.pattern) {
    for (double& value : draft.pattern->values) {
      value *= std::numbers::ln2;
    }
  }
  return draft;
}

/// Draws small cases of ordinary values until the pool is decided. Those of a sound kernel soon
/// clear it, so only a fault costs many.
void settle(Session& session, const Cell& cell, std::vector<Target> targets, ErrorPool& pool) {
  const Property property = [&](const Draft& draft, Effort effort) {
    return try_against_reference(session, with_full_digits(draft), effort);
  };
  const auto [dtype, direction] = cell;
  std::erase_if(targets, [&](const Target& target) {
    return Cell(target.dtype, target.direction) != cell || target.aim.kind != Aim::Kind::none ||
           (target.regime != Regime::ordinary && target.regime != Regime::threshold);
  });
  std::size_t telling = 1;
  const auto needs_more = [&](std::size_t drawn) {
    const std::size_t most = pool.is_near_proof() ? kMostCasesNearProof : kMostFurtherCases;
    return drawn < std::min(most, telling * kTriesPerTellingCase) &&
           (pool.is_undecided() || (telling <= kMostCasesForThinPool && pool.is_thin()));
  };
  for (std::size_t drawn = 0; !targets.empty() && needs_more(drawn) && !session.should_stop();
       ++drawn) {
    const std::uint64_t seed = session.seed_for(fmt::format(
        "{} {} further {} {}", name_of(dtype), name_of(direction), session.round(), drawn));
    const Ticket ticket{targets[drawn % targets.size()], seed, Scale::usual};
    for (const Verdict& verdict : search(session, ticket, property)) {
      if (verdict.direction != direction) {
        continue;
      }
      // That says more than the pool could, and has a case to replay.
      if (is_failure(verdict.status) && session.has_failed_so(dtype, verdict)) {
        return;
      }
      pool.add(verdict);
      const auto has_rounded = [](const ErrorSums& sums) { return sums.slack > 0; };
      telling += std::ranges::any_of(verdict.errors, has_rounded) ? 1 : 0;
    }
  }
}

/// Long cases take most of a round's time, so each dtype's go in one direction, which the seed
/// picks.
void keep_one_long_direction(const Session& session, std::vector<Target>& targets) {
  std::erase_if(targets, [&](const Target& target) {
    if (target.regime != Regime::long_) {
      return false;
    }
    const std::string pick = fmt::format("long {} {}", name_of(target.dtype), session.round());
    const bool goes_backward = last_direction(*target.op, target.dtype) != Direction::forward &&
                               Rng(session.seed_for(pick)).percent(50);
    return target.direction != (goes_backward ? Direction::backward : Direction::forward);
  });
}

}  // namespace

void check_against_reference(Session& session, std::optional<Direction> only) {
  const Property agrees = [&](const Draft& draft, Effort effort) {
    return try_against_reference(session, draft, effort);
  };
  std::vector<Target> targets = targets_of(session.op());
  const auto is_left_out = [&](const Target& target) { return only && target.direction != *only; };
  std::erase_if(targets, is_left_out);
  if (!only && !session.settings().thorough) {
    keep_one_long_direction(session, targets);
  }
  std::vector<Target> with_aims =
      fresh_targets(session.op(), Rng(session.seed_for(std::to_string(session.round()))));
  std::erase_if(with_aims, is_left_out);
  append(with_aims, targets);
  const Schedule tickets(session, with_aims, kVisitsPerTarget);
  std::map<Cell, ErrorPool> pools;
  for (std::int64_t index = 0; index < tickets.size() && !session.should_stop(); ++index) {
    const Ticket ticket = tickets[index];
    for (const Verdict& verdict : search(session, ticket, agrees)) {
      const Cell cell(ticket.target.dtype, verdict.direction);
      pools.try_emplace(cell, cell.first, cell.second).first->second.add(verdict);
    }
  }
  for (auto& [cell, pool] : pools) {
    // A number of cases that the user chose is kept to.
    if (!session.settings().cases) {
      settle(session, cell, targets, pool);
    }
    for (const Verdict& verdict : pool.failures()) {
      session.record(cell.first, verdict);
    }
  }
}

}  // namespace assay::property
