#include "property/mutants/hunt.hpp"

#include <algorithm>

#include "harness/append.hpp"
#include "harness/case_json.hpp"
#include "harness/coverage.hpp"
#include "harness/error.hpp"
#include "harness/glob.hpp"
#include "harness/interrupt.hpp"
#include "property/mutants/conditional.hpp"
#include "property/mutants/small.hpp"

namespace assay::mutants {
namespace {

constexpr int kExplanationsFormat = 1;

bool same_effect(const Outcome& first, const Outcome& second) {
  const auto same_output = [](const Output& one, const Output& other) {
    return one.name == other.name && one.values == other.values;
  };
  return first.problem.has_value() == second.problem.has_value() && first.damage == second.damage &&
         std::ranges::equal(first.outputs, second.outputs, same_output);
}

/// The subject with one fault in one op.
class FaultySubject : public Subject {
 public:
  FaultySubject(Subject& sound, const Mutant& mutant) : sound_(&sound), mutant_(&mutant) {}

  Outcome run(const Case& test) override {
    if (test.op != mutant_->op) {
      return sound_->run(test);
    }
    Outcome outcome = mutant_->fault(*sound_, test);
    had_effect_ = had_effect_ || !same_effect(outcome, sound_->run(test));
    return outcome;
  }

  Outcome request(const Json& message) override { return sound_->request(message); }

  [[nodiscard]] bool had_effect() const { return had_effect_; }

 private:
  Subject* sound_;
  const Mutant* mutant_;
  bool had_effect_ = false;
};

struct Findings {
  /// The suite and name of the first check that failed.
  std::optional<std::string> failed_check;
  bool compared_any = false;
};

Findings run_until_failure(Subject& subject, Reference& reference, const Signature& op,
                           const std::vector<Check>& checks, const Settings& settings) {
  Findings findings;
  Ledger ledger;
  const Session::Context context{&subject,
                                 &reference,
                                 &ledger,
                                 &settings,
                                 [&] { return findings.failed_check || interrupted(); },
                                 [&](const ResultKey& key, const Failure&) {
                                   findings.failed_check = key.suite + ' ' + key.check;
                                 }};
  for (const Check& check : checks) {
    if (check.topic.op == &op && !context.should_stop()) {
      Session session(context, check, 0);
      check.run(session);
    }
  }
  if (interrupted()) {
    throw Interrupted();
  }
  findings.compared_any =
      std::ranges::any_of(without_empty_passes(ledger.results()),
                          [](const auto& entry) { return has_judged(entry.first, entry.second); });
  return findings;
}

void explain_survivor(Fate& fate, bool had_effect, const std::vector<Explanation>& explanations) {
  const auto names_fault = [&](const std::string& glob) {
    return harness::matches(glob, fate.fault);
  };
  const auto found = std::ranges::find_if(explanations, [&](const Explanation& explanation) {
    return std::ranges::count(explanation.ops, fate.op->name) > 0 &&
           std::ranges::any_of(explanation.faults, names_fault) &&
           !(explanation.no_effect && had_effect);
  });
  if (fate.fault_kind == FaultKind::small && !had_effect) {
    fate.kind = Fate::Kind::no_effect;
    fate.detail = "it changes no result of any case: they are exact, zero or integers";
  } else if (found == explanations.end()) {
    fate.kind = Fate::Kind::survived;
    fate.detail = had_effect ? "it changed results, and no check noticed" : "no case was affected";
  } else {
    fate.kind = found->no_effect ? Fate::Kind::no_effect : Fate::Kind::explained;
    fate.detail = found->reason;
  }
}

std::vector<Mutant> mutants_of(const Signature& op) {
  std::vector<Mutant> mutants = generic_mutants(op);
  append(mutants, small_mutants(op));
  append(mutants, conditional_mutants(op));
  std::ranges::copy_if(realistic_mutants(), std::back_inserter(mutants),
                       [&](const Mutant& mutant) { return mutant.op == op.name; });
  return mutants;
}

}  // namespace

std::vector<Explanation> read_explanations(const Path& path) {
  std::vector<Explanation> explanations;
  read_json_file(path, [&](const Field& document) {
    document.require_format(kExplanationsFormat);
    document.allow_only({"format", "no_effect", "survivors"});
    for (const std::string_view section : {"no_effect", "survivors"}) {
      for (const Field& item : document[section].items()) {
        item.allow_only({"ops", "faults", "reason"});
        Explanation& explanation = explanations.emplace_back(
            Explanation{{}, item["faults"].texts(), section == "no_effect", item["reason"].text()});
        for (const Field& op : item["ops"].items()) {
          explanation.ops.emplace_back(op_from_json(op).name);
        }
      }
    }
  });
  return explanations;
}

std::vector<Fate> hunt(Job& job, const Signature& op, const std::vector<Check>& checks,
                       const Settings& settings, const std::vector<FaultKind>& kinds,
                       const std::vector<Explanation>& explanations) {
  std::vector<Mutant> mutants = mutants_of(op);
  std::erase_if(mutants, [&](const Mutant& mutant) {
    const bool unwanted_dtype = mutant.dtype && !settings.dtypes.empty() &&
                                std::ranges::count(settings.dtypes, *mutant.dtype) == 0;
    return unwanted_dtype || std::ranges::count(kinds, mutant.kind) == 0;
  });
  if (mutants.empty()) {
    return {};
  }
  const Findings sound = run_until_failure(job.subject, job.reference, op, checks, settings);
  if (sound.failed_check) {
    throw Error("{} fails the {} check without a planted fault; see `assay check --op {}`", op.name,
                *sound.failed_check, op.name);
  }
  std::vector<Fate> fates;
  for (const Mutant& mutant : sound.compared_any ? mutants : std::vector<Mutant>()) {
    FaultySubject subject(job.subject, mutant);
    Settings narrowed = settings;
    narrowed.dtypes = mutant.dtype ? std::vector{*mutant.dtype} : settings.dtypes;
    const Findings findings = run_until_failure(subject, job.reference, op, checks, narrowed);
    Fate& fate = fates.emplace_back(&op, mutant.name, mutant.kind, Fate::Kind::caught,
                                    findings.failed_check.value_or(""));
    if (!findings.failed_check) {
      explain_survivor(fate, subject.had_effect(), explanations);
    }
  }
  return fates;
}

}  // namespace assay::mutants
