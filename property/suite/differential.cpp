#include "property/suite/differential.hpp"

#include "property/suite/search.hpp"

namespace assay::property {
namespace {

using namespace harness;

constexpr int kVisitsPerTarget = 1;

Trial try_against_reference(const Session& session, const Draft& draft) {
  Trial trial{draft.call};
  try {
    const Answer answer = session.reference().answer(draft.call, Effort::quick, draft.pattern);
    trial.rejected = answer.rejected;
    if (!answer.rejected) {
      trial.test = complete(draft, answer);
      trial.verdicts =
          judge_with_confirmation(session.subject(), session.reference(), trial.test, answer);
    }
  } catch (const ReferenceFailure& failure) {
    trial.verdicts = {{draft.pattern ? Direction::backward : Direction::forward, failure.status,
                       "reference", failure.what()}};
  }
  return trial;
}

}  // namespace

void check_against_reference(Session& session) {
  search(session, schedule(session, targets_of(session.op()), kVisitsPerTarget),
         [&](const Draft& draft) { return try_against_reference(session, draft); });
}

}  // namespace assay::property
