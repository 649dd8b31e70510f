#include "cases/suite/golden_suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <set>

#include "cases/suite/random_checks.hpp"
#include "cases/suite/selection.hpp"
#include "harness/judge/judge.hpp"
#include "harness/judge/residency.hpp"
#include "harness/support/error.hpp"

namespace assay::cases {
namespace {

void replay_pinned(Session& session, const KnownFinding& finding) {
  const Case& test = finding.pinned->test;
  const Outcome outcome = session.subject().run(test);
  Verdicts verdicts = judge(test, finding.pinned->want.value(), outcome);
  session.examine(test, outcome, verdicts);
  session.record(test, verdicts);
  if (first_failure(verdicts) == nullptr && verdicts.back().status == Status::pass) {
    session.record_note(
        test.dtype(), test.direction(),
        fmt::format("the pinned case of the known finding {} now passes", finding.id));
  }
}

/// A stored case. A large one is filled only when it is wanted.
struct Replay {
  std::function<Case()> test;
  std::function<Verdicts(const Case&, const Outcome&)> judge;
};

template <class Stored>
Replay replay_of(std::function<Case()> test, Stored stored) {
  return {std::move(test), [stored = std::move(stored)](const Case& call, const Outcome& outcome) {
            return judge(call, stored, outcome);
          }};
}

std::vector<Replay> replays_of(const Store& store, const Signature& op) {
  std::vector<Replay> replays;
  for (Golden& golden : store.goldens_of(op)) {
    replays.push_back(
        replay_of([test = std::move(golden.test)] { return test; }, std::move(golden.answer)));
  }
  if (replays.empty()) {
    throw Error("{} has no golden cases; `assay golden refresh` makes them", op.name);
  }
  for (SampledGolden& golden : store.sampled_of(op)) {
    replays.push_back(replay_of([input = SampledGolden{golden.input}] { return input.test(); },
                                std::move(golden.digest)));
  }
  for (TypedCase& typed : store.typed_cases_of(op)) {
    if (typed.want) {
      replays.push_back(
          replay_of([test = std::move(typed.test)] { return test; }, std::move(*typed.want)));
    }
  }
  return replays;
}

/// Those that a subject with few cases for each op gets.
std::vector<Replay> rationed(const Session& session, std::vector<Replay> replays) {
  const Description& subject = session.settings().subject;
  std::vector<Case> cases;
  std::erase_if(replays, [&](const Replay& replay) {
    Case test = replay.test();
    if (!session.wants(test.dtype()) || subject.lack_for(test)) {
      return true;
    }
    cases.push_back(std::move(test));
    return false;
  });
  std::vector<Replay> chosen;
  for (const std::size_t index : most_varied(cases, subject.cases_per_op.value_or(0))) {
    chosen.push_back(std::move(replays[index]));
  }
  return chosen;
}

/// Stored answers know neither TF32 nor a subject's conventions, so the reference has the last
/// word.
void replay(Session& session, const Case& test, const Replay& stored, bool tf32) {
  const Outcome outcome = session.subject().run(test);
  Verdicts verdicts = stored.judge(test, outcome);
  session.examine(test, outcome, verdicts);
  const bool may_differ =
      (tf32 && test.dtype() == DType::f32) || session.settings().subject.conventions;
  const auto is_news = [&](const Verdict& verdict) {
    return is_excusable(verdict) && session.explanation(test, verdict) == nullptr;
  };
  if (may_differ && std::ranges::any_of(verdicts, is_news)) {
    const Answer live =
        session.reference().answer(test, tf32 ? Effort::thorough : affordable_effort(test));
    if (!live.rejected) {
      verdicts = judge(test, live, outcome);
      session.examine(test, outcome, verdicts);
    }
  }
  session.record(test, verdicts);
}

void replay_stored(Session& session, const Store& store, bool tf32) {
  std::vector<Replay> replays = replays_of(store, session.op());
  if (session.settings().subject.cases_per_op) {
    replays = rationed(session, std::move(replays));
  }
  for (const Replay& stored : replays) {
    if (session.should_stop()) {
      return;
    }
    if (const Case test = stored.test(); session.wants(test.dtype())) {
      replay(session, test, stored, tf32);
    }
  }
  std::set<const TypedCase*> replayed;
  for (const KnownFinding& finding : session.settings().known) {
    const TypedCase* pinned = finding.pinned.get();
    if (pinned != nullptr && pinned->want && pinned->test.op == session.op().name &&
        session.wants(pinned->test.dtype()) && replayed.insert(pinned).second) {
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
