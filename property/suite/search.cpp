#include "property/suite/search.hpp"

#include <algorithm>

namespace assay::property {
namespace {

using namespace harness;

// Each crash costs a restart of the worker.
constexpr int kMostCrashesWhileShrinking = 25;

/// The trial's verdict that fails as `failure` does, or null.
const Verdict* same_failure(const Session& session, const Trial& trial, const Verdict& failure) {
  const auto found = std::ranges::find_if(trial.verdicts, [&](const Verdict& verdict) {
    return verdict.status == failure.status && verdict.direction == failure.direction &&
           verdict.cause == failure.cause && session.explanation(trial.test, verdict) == nullptr;
  });
  return found == trial.verdicts.end() ? nullptr : &*found;
}

void record_shrunk(Session& session, const Ticket& ticket, const Property& property,
                   const Trial& first, Verdict failure) {
  if (same_failure(session, property(ticket.draft()), failure) == nullptr) {
    failure.message += "\nThis did not happen again: an earlier case may have damaged memory.";
    session.record(first.test, failure);
    return;
  }
  int crashes = 0;
  Case smallest = first.test;
  const Draft shrunk = shrink(ticket.target, ticket.seed, ticket.scale, [&](const Draft& draft) {
    if (crashes >= kMostCrashesWhileShrinking || session.should_stop()) {
      return false;
    }
    const Trial trial = property(draft);
    crashes += std::ranges::count(trial.verdicts, Status::crash, &Verdict::status) > 0 ? 1 : 0;
    return trial.test.dtype() == first.test.dtype() &&
           same_failure(session, trial, failure) != nullptr;
  });
  const Trial last = property(shrunk);
  if (const Verdict* again = same_failure(session, last, failure)) {
    smallest = last.test;
    failure.message = again->message;
  }
  session.record(smallest, failure);
}

}  // namespace

void search(Session& session, const std::vector<Ticket>& tickets, const Property& property) {
  for (const Ticket& ticket : tickets) {
    if (session.should_stop()) {
      return;
    }
    const Trial trial = property(ticket.draft());
    if (trial.rejected) {
      session.record_rejection(trial.test, ticket.target.direction, *trial.rejected);
    }
    for (const Verdict& verdict : trial.verdicts) {
      // Shrinking a hang would take a time-out for every step.
      const bool worth_shrinking = session.settings().shrink && is_failure(verdict.status) &&
                                   verdict.status != Status::timeout &&
                                   session.explanation(trial.test, verdict) == nullptr &&
                                   !session.has_failed_so(trial.test.dtype(), verdict);
      if (worth_shrinking) {
        record_shrunk(session, ticket, property, trial, verdict);
      } else {
        session.record(trial.test, verdict);
      }
    }
  }
}

}  // namespace assay::property
