#include "property/suite/differential.hpp"

#include <algorithm>

#include "harness/judge.hpp"
#include "property/suite/search.hpp"

namespace assay::property {
namespace {

using namespace harness;

constexpr int kVisitsPerTarget = 1;

bool has_wrong_values(const Verdict& verdict) {
  return verdict.status == Status::fail && verdict.elements > 0;
}

/// A failure that goes away without the layouts has another cause than one that stays.
void blame_layouts(Subject& subject, const Case& test, const Answer& answer, Verdicts& verdicts) {
  const Case dense = without_layouts(test);
  if (dense == test) {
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
      blame_layouts(session.subject(), test, answer, verdicts);
    }
    return verdicts;
  };
  Verdicts verdicts = judge_against(quick);
  const auto is_news = [&](const Verdict& verdict) {
    return has_wrong_values(verdict) && !session.has_failed_so(test.dtype(), verdict);
  };
  if (effort == Effort::thorough && std::ranges::any_of(verdicts, is_news)) {
    return judge_against(session.reference().answer(test, Effort::thorough));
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

}  // namespace

void check_against_reference(Session& session, std::optional<Direction> only) {
  const Property agrees = [&](const Draft& draft, Effort effort) {
    return try_against_reference(session, draft, effort);
  };
  std::vector<Target> targets = targets_of(session.op());
  std::erase_if(targets, [&](const Target& target) { return only && target.direction != *only; });
  const Schedule tickets(session, targets, kVisitsPerTarget);
  for (std::int64_t index = 0; index < tickets.size() && !session.should_stop(); ++index) {
    search(session, tickets[index], agrees);
  }
}

}  // namespace assay::property
