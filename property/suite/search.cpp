#include "property/suite/search.hpp"

#include <algorithm>

#include "harness/judge/judge.hpp"

namespace assay::property {
namespace {

// In input elements over all tries: about a second of the reference's time. Counting work instead
// of time keeps the shrunk case the same on every machine.
constexpr std::int64_t kShrinkingBudget = 1'500'000;
// A crash costs a restart of the worker, and a new shape may cost a compilation.
constexpr std::int64_t kCostOfCrash = kShrinkingBudget / 12;

/// The trial's verdict that fails as `failure` does, or null.
const Verdict* same_failure(const Session& session, const Trial& trial, const Verdict& failure) {
  const auto found = std::ranges::find_if(trial.verdicts, [&](const Verdict& verdict) {
    return verdict.status == failure.status && verdict.direction == failure.direction &&
           verdict.cause == failure.cause && session.explanation(trial.test, verdict) == nullptr;
  });
  return found == trial.verdicts.end() ? nullptr : &*found;
}

Draft shrink_within_budget(const Session& session, const Ticket& ticket, const Property& property,
                           const Verdict& failure) {
  std::int64_t spent = 0;
  return shrink(ticket.target, ticket.seed, ticket.scale, [&](const Draft& draft) {
    if (spent >= kShrinkingBudget || session.should_stop()) {
      return false;
    }
    const Trial trial = property(draft, Effort::quick);
    const bool crashed = std::ranges::count(trial.verdicts, Status::crash, &Verdict::status) > 0;
    spent +=
        input_elements(trial.test) + (crashed || session.settings().compiles ? kCostOfCrash : 0);
    return trial.test.dtype() == ticket.target.dtype &&
           same_failure(session, trial, failure) != nullptr;
  });
}

void record_shrunk(Session& session, const Ticket& ticket, const Property& property,
                   const Trial& first, Verdict failure) {
  if (same_failure(session, property(ticket.draft(), Effort::quick), failure) == nullptr) {
    // A bias may show only against the spread of a thorough answer.
    if (same_failure(session, property(ticket.draft(), Effort::thorough), failure) == nullptr) {
      failure.message += "\nThis did not happen again: an earlier case may have damaged memory.";
    }
    session.record(first.test, failure);
    return;
  }
  const Draft shrunk = shrink_within_budget(session, ticket, property, failure);
  const Trial last = shrunk == ticket.draft() ? first : property(shrunk, Effort::thorough);
  const Verdict* again = same_failure(session, last, failure);
  if (again != nullptr) {
    failure.message = again->message;
    failure.symptoms = again->symptoms;
  }
  session.record(again == nullptr ? first.test : last.test, failure);
}

}  // namespace

Verdicts search(Session& session, const Ticket& ticket, const Property& property) {
  const Trial trial = property(ticket.draft(), Effort::thorough);
  if (trial.rejected) {
    session.record_rejection(trial.test, ticket.target.direction, *trial.rejected);
  }
  if (first_failure(trial.verdicts) == nullptr) {
    session.record(trial.test, trial.verdicts);
    return trial.verdicts;
  }
  for (const Verdict& verdict : trial.verdicts) {
    // Shrinking a hang would take a time-out for every step.
    const bool worth_shrinking = session.settings().shrink && is_failure(verdict.status) &&
                                 verdict.status != Status::timeout &&
                                 session.explanation(trial.test, verdict) == nullptr &&
                                 !session.has_failed_so(trial.test, verdict);
    if (worth_shrinking) {
      record_shrunk(session, ticket, property, trial, verdict);
    } else {
      session.record(trial.test, verdict);
    }
  }
  return trial.verdicts;
}

}  // namespace assay::property
