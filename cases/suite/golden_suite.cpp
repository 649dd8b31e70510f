#include "cases/suite/golden_suite.hpp"

#include <fmt/format.h>

#include <memory>

#include "cases/suite/random_checks.hpp"
#include "harness/judge/judge.hpp"
#include "harness/support/error.hpp"

namespace assay::cases {
namespace {

void replay_pinned(Session& session, const KnownFinding& finding) {
  const Case& test = finding.pinned->test;
  const Verdicts verdicts = judge(test, finding.pinned->want.value(), session.subject().run(test));
  session.record(test, verdicts);
  if (first_failure(verdicts) == nullptr && verdicts.back().status == Status::pass) {
    session.record_note(
        test.dtype(), test.direction(),
        fmt::format("the pinned case of the known finding {} now passes", finding.id));
  }
}

template <class Stored>
void replay(Session& session, const Case& test, const Stored& stored, bool tf32) {
  const Outcome outcome = session.subject().run(test);
  Verdicts verdicts = judge(test, stored, outcome);
  if (tf32 && test.dtype() == DType::f32 && first_failure(verdicts) != nullptr) {
    const Answer live = session.reference().answer(test, Effort::thorough);
    verdicts = live.rejected ? verdicts : judge(test, live, outcome);
  }
  session.record(test, verdicts);
}

void replay_stored(Session& session, const Store& store, bool tf32) {
  const std::vector<Golden> goldens = store.goldens_of(session.op());
  if (goldens.empty()) {
    throw Error("{} has no golden cases; `assay golden refresh` makes them", session.op().name);
  }
  for (const Golden& golden : goldens) {
    if (session.should_stop()) {
      return;
    }
    if (session.wants(golden.test.dtype())) {
      replay(session, golden.test, golden.answer, tf32);
    }
  }
  for (const SampledGolden& golden : store.sampled_of(session.op())) {
    if (session.should_stop()) {
      return;
    }
    if (const Case test = golden.test(); session.wants(test.dtype())) {
      replay(session, test, golden.digest, tf32);
    }
  }
  for (const TypedCase& typed : store.typed_cases_of(session.op())) {
    if (typed.want && session.wants(typed.test.dtype())) {
      replay(session, typed.test, *typed.want, tf32);
    }
  }
  for (const KnownFinding& finding : session.settings().known) {
    const std::optional<TypedCase>& pinned = finding.pinned;
    if (pinned && pinned->want && pinned->test.op == session.op().name &&
        session.wants(pinned->test.dtype())) {
      replay_pinned(session, finding);
    }
  }
}

}  // namespace

std::vector<Check> golden_checks(const Path& cases_folder, const Ops& ops, bool tf32, bool strict) {
  const auto store = std::make_shared<const Store>(cases_folder, ops, strict);
  std::vector<Check> checks;
  for (const Signature* op : ops) {
    if (op->kind == Kind::random) {
      checks.push_back({"golden", "distribution", op, check_random_op});
    } else {
      checks.push_back({"golden", "values", op,
                        [=](Session& session) { replay_stored(session, *store, tf32); }});
    }
  }
  return checks;
}

}  // namespace assay::cases
