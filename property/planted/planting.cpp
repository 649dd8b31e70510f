#include "property/planted/planting.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/case/case_json.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/coverage.hpp"
#include "harness/run/known_crashes.hpp"
#include "harness/support/append.hpp"
#include "harness/support/error.hpp"
#include "harness/support/glob.hpp"
#include "property/planted/planted_fault.hpp"

namespace assay::planted {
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
  FaultySubject(Subject& sound, const PlantedFault& fault) : sound_(&sound), fault_(&fault) {}

  Outcome run(const Case& test) override {
    if (test.op != fault_->op) {
      return sound_->run(test);
    }
    Outcome outcome = fault_->fault(*sound_, test);
    had_effect_ = had_effect_ || !same_effect(outcome, sound_->run(test));
    return outcome;
  }

  Outcome request(const Json& message) override { return sound_->request(message); }

  [[nodiscard]] bool had_effect() const { return had_effect_; }

 private:
  Subject* sound_;
  const PlantedFault* fault_;
  bool had_effect_ = false;
};

struct Findings {
  /// The suite and name of the first check that failed.
  std::optional<std::string> failed_check;
  bool compared_any = false;
  /// The known findings that covered a failure.
  std::set<std::string> known;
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
  for (const auto& [key, result] : without_empty_passes(ledger.results())) {
    findings.compared_any = findings.compared_any || has_judged(key, result);
    findings.known.insert(result.known.begin(), result.known.end());
  }
  return findings;
}

void explain_survivor(FaultResult& result, bool had_effect, const Findings& findings,
                      const std::vector<Explanation>& explanations) {
  const auto names_fault = [&](const std::string& glob) { return matches(glob, result.fault); };
  const auto found = std::ranges::find_if(explanations, [&](const Explanation& explanation) {
    return std::ranges::count(explanation.ops, result.op->name) > 0 &&
           std::ranges::any_of(explanation.faults, names_fault) &&
           !(explanation.no_effect && had_effect);
  });
  if (!findings.compared_any && !had_effect) {
    result.kind = FaultResult::Kind::no_effect;
    result.detail = "the subject lacks the op in this dtype";
  } else if (result.fault_kind == FaultKind::small && !had_effect) {
    result.kind = FaultResult::Kind::no_effect;
    result.detail = "it changes no result of any case: they are exact, zero or integers";
  } else if (found == explanations.end()) {
    result.kind = FaultResult::Kind::survived;
    result.detail =
        had_effect ? "it changed results, and no check noticed" : "no case was affected";
    if (had_effect && !findings.known.empty()) {
      result.detail += fmt::format(" beyond the known {}", fmt::join(findings.known, ", "));
    }
  } else {
    result.kind = found->no_effect ? FaultResult::Kind::no_effect : FaultResult::Kind::explained;
    result.detail = found->reason;
  }
}

std::vector<PlantedFault> faults_of(const Signature& op) {
  std::vector<PlantedFault> faults = generic_faults(op);
  append(faults, small_faults(op));
  append(faults, conditional_faults(op));
  std::ranges::copy_if(realistic_faults(), std::back_inserter(faults),
                       [&](const PlantedFault& fault) { return fault.op == op.name; });
  return faults;
}

}  // namespace

std::vector<Explanation> read_explanations(const Path& path) {
  std::vector<Explanation> explanations;
  read_json_file(path, [&](const Field& document) {
    document.require_format(kExplanationsFormat);
    document.allow_only({"format", "no_effect", "survivors"});
    for (const std::string_view section : {"no_effect", "survivors"}) {
      for (const Field& item : document[section].items()) {
        item.allow_only({"ops", "faults", "reason", "subjects"});
        Explanation& explanation = explanations.emplace_back(
            Explanation{{}, item["faults"].texts(), section == "no_effect", item["reason"].text()});
        if (const auto subjects = item.find("subjects")) {
          explanation.subjects = subjects->texts();
        }
        for (const Field& op : item["ops"].items()) {
          explanation.ops.emplace_back(op_from_json(op).name);
        }
      }
    }
  });
  return explanations;
}

std::vector<FaultResult> plant_all(Job& job, const Signature& op, const std::vector<Check>& checks,
                                   const Settings& settings, const std::vector<FaultKind>& kinds,
                                   const std::vector<Explanation>& explanations) {
  std::vector<PlantedFault> faults = faults_of(op);
  std::erase_if(faults, [&](const PlantedFault& fault) {
    const bool unwanted_dtype = fault.dtype && !settings.dtypes.empty() &&
                                std::ranges::count(settings.dtypes, *fault.dtype) == 0;
    return unwanted_dtype || std::ranges::count(kinds, fault.kind) == 0;
  });
  if (faults.empty()) {
    return {};
  }
  const std::vector<KnownFinding> dangerous = dangerous_among(settings.known);
  WithoutKnownCrashes safe(job.subject, dangerous);
  const Findings sound = run_until_failure(safe, job.reference, op, checks, settings);
  if (sound.failed_check) {
    throw Error("{} fails the {} check without a planted fault; see `assay check --op {}`", op.name,
                *sound.failed_check, op.name);
  }
  std::vector<FaultResult> results;
  for (const PlantedFault& fault : sound.compared_any ? faults : std::vector<PlantedFault>()) {
    FaultySubject subject(safe, fault);
    Settings narrowed = settings;
    narrowed.dtypes = fault.dtype ? std::vector{*fault.dtype} : settings.dtypes;
    const Findings findings = run_until_failure(subject, job.reference, op, checks, narrowed);
    FaultResult& result = results.emplace_back(
        &op, fault.name, fault.kind, FaultResult::Kind::caught, findings.failed_check.value_or(""));
    if (!findings.failed_check) {
      explain_survivor(result, subject.had_effect(), findings, explanations);
    }
  }
  return results;
}

}  // namespace assay::planted
