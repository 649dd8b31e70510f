#include "property/laws/checks.hpp"

#include "harness/judge/judge.hpp"
#include "harness/judge/residency.hpp"
#include "property/laws/law.hpp"
#include "property/suite/search.hpp"

namespace assay::property::laws {
namespace {

// Larger cases are left to the differential check, which needs one call for each.
constexpr std::int64_t kMostElements = 4096;
// A round gives up looking for cases that fit its law after this many drafts for each that it
// wants.
constexpr int kDraftsPerCase = 8;

/// Keeps the calls that a law makes, and counts their transfers.
class WatchedSubject : public Subject {
 public:
  explicit WatchedSubject(const Session& session) : session_(&session) {}

  Outcome run(const Case& test) override {
    Outcome outcome = session_->subject().run(test);
    if (test.signature().kind == Kind::op) {
      calls_.emplace_back(test, outcome);
    }
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      if (const auto count = count_transfers(outcome, direction)) {
        transfers_[direction] = transfers_[direction].value_or(0) + *count;
      }
    }
    return outcome;
  }

  Outcome request(const Json& message) override { return session_->subject().request(message); }

  /// The finding that one of the calls is seen to fail by, if none fails in any other way.
  [[nodiscard]] const KnownFinding* finding() const {
    const std::vector<KnownFinding>& known = session_->settings().known;
    const auto may_be_known = [&](const Case& test) {
      return find_covering(known, test) != nullptr;
    };
    if (std::ranges::none_of(calls_, may_be_known, &Call::first)) {
      return nullptr;
    }
    const KnownFinding* found = nullptr;
    for (const auto& [test, outcome] : calls_) {
      const Answer answer = session_->reference().answer(test, affordable_effort(test));
      Verdicts verdicts = answer.rejected ? Verdicts() : judge(test, answer, outcome);
      session_->examine(test, outcome, verdicts);
      for (const Verdict& verdict : verdicts) {
        if (is_failure(verdict.status)) {
          found = is_excusable(verdict) ? match(known, verdict, test).whole() : nullptr;
          if (found == nullptr) {
            return nullptr;
          }
        }
      }
    }
    return found;
  }

  [[nodiscard]] std::optional<std::int64_t> transfers(Direction direction) {
    return transfers_[direction];
  }

 private:
  using Call = std::pair<Case, Outcome>;

  const Session* session_;
  std::vector<Call> calls_;
  std::map<Direction, std::optional<std::int64_t>> transfers_;
};

Draft prepared(const Law& law, Draft draft) {
  // The laws compare the gradients of all inputs.
  draft.call = up_to(Direction::forward, std::move(draft.call));
  law.prepare(draft.call);
  return draft;
}

/// The draft with its upstream, shaped after the subject's outputs so that no reference is needed.
Case completed(const Draft& draft, Subject& subject) {
  Answer shapes;
  if (draft.pattern) {
    for (const auto& [name, values] : subject.run(draft.call).outputs) {
      shapes.outputs.push_back({name, values.dtype, values.shape});
    }
  }
  return complete(draft, shapes);
}

/// The session explains a failure by the case alone, but the fault may be in another call.
void skip_known_failures(const Law& law, const Session& session, const WatchedSubject& subject,
                         Trial& trial) {
  // No wrong value breaks these.
  if (&law == &kAliasing || &law == &kInvalid) {
    return;
  }
  for (Verdict& verdict : trial.verdicts) {
    if (!is_excusable(verdict) || session.explanation(trial.test, verdict) != nullptr) {
      continue;
    }
    if (const KnownFinding* finding = subject.finding()) {
      verdict = {.direction = verdict.direction,
                 .status = Status::skip,
                 .message = "a call is within the known finding " + finding->id};
    }
  }
}

Trial try_law(const Law& law, const Session& session, const Draft& draft) {
  Trial trial{completed(draft, session.subject())};
  WatchedSubject subject(session);
  try {
    trial.verdicts = hold(law, subject, session.reference(), trial.test);
    skip_known_failures(law, session, subject, trial);
  } catch (const InvalidCase& invalid) {
    trial.rejected = invalid.what();
  } catch (const ReferenceFailure& failure) {
    trial.verdicts = {{trial.test.direction(), failure.status, "reference", failure.what()}};
    return trial;
  }
  for (Verdict& verdict : trial.verdicts) {
    verdict.transfers = subject.transfers(verdict.direction);
  }
  return trial;
}

bool is_worth_trying(const Law& law, const Ticket& ticket) {
  const Case call = prepared(law, ticket.draft()).call;
  return input_elements(call) <= kMostElements && law.fits(call);
}

/// Tries the tickets of the round that fit the law: a few, or all if the user has set their number.
void check_law(const Law& law, Session& session) {
  std::vector<Target> targets = targets_of(session.op());
  std::erase_if(targets, [&](const Target& target) {
    // Their few cases go to the common dtypes, if the op has any.
    const bool is_spared =
        !is_common(target.dtype) && std::ranges::any_of(session.op().dtypes, is_common);
    return target.regime == Regime::long_ || target.direction == Direction::second || is_spared ||
           !session.wants(target.dtype) || !law.visits(target);
  });
  if (targets.empty()) {
    return;
  }
  const Property holds = [&](const Draft& draft, Effort /*effort*/) {
    return try_law(law, session, prepared(law, draft));
  };
  const auto wanted = session.settings().cases.value_or(law.cases);
  const auto visits = static_cast<int>(1 + (law.cases * kDraftsPerCase / targets.size()));
  const Schedule tickets(session, targets, visits);
  std::int64_t tried = 0;
  for (std::int64_t index = 0; index < tickets.size() && tried < wanted && !session.should_stop();
       ++index) {
    // Each round starts further on, so that the rounds get to all the targets.
    const Ticket ticket = tickets[(index + (session.round() * wanted)) % tickets.size()];
    if (is_worth_trying(law, ticket)) {
      search(session, ticket, holds);
      ++tried;
    }
  }
  if (tried == 0 && session.round() == 0 && !session.should_stop()) {
    session.record(targets.front().dtype,
                   {.direction = targets.front().direction,
                    .status = Status::skip,
                    .message = "the law fits none of the cases that were drawn"});
  }
}

/// Random ops have no generators.
void check_invalid_random_calls(Session& session) {
  for (const DType dtype : session.op().dtypes) {
    if (session.wants(dtype)) {
      const Trial trial = try_law(kInvalid, session, {plain_call(session.op(), dtype)});
      session.record(trial.test, trial.verdicts);
    }
  }
}

}  // namespace

std::vector<Check> checks_of(const Signature& op) {
  if (op.kind == Kind::random) {
    return {{"property", std::string(kInvalid.name), &op, check_invalid_random_calls,
             /*endless=*/false, /*is_law=*/true}};
  }
  std::vector<Check> checks;
  if (op.kind != Kind::op) {
    return checks;
  }
  for (const Law* law : all_laws()) {
    if (law->applies_to(op)) {
      checks.push_back({"property", std::string(law->name), &op,
                        [law](Session& session) { check_law(*law, session); }, /*endless=*/true,
                        /*is_law=*/true});
    }
  }
  if (can_be_swept(op)) {
    checks.push_back({"property", "sweep", &op, sweep});
  }
  return checks;
}

}  // namespace assay::property::laws
