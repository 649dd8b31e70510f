#include "harness/run/stepwise.hpp"

#include <algorithm>
#include <ranges>

#include "harness/judge/judge.hpp"
#include "harness/judge/symptom.hpp"

namespace assay::harness {
namespace {

bool hinges_on_steps(FindingLists findings, const Case& test, const Verdict& verdict) {
  if (verdict.status != Status::fail) {
    return false;
  }
  return std::ranges::any_of(symptoms_of(verdict), [&](const Symptom& symptom) {
    bool might = false;
    for (const KnownFinding& finding : std::views::join(findings)) {
      if (finding.covers(test, verdict.direction) && finding.covers_cause(symptom.cause)) {
        if (finding.limits.hold_for(symptom)) {
          return false;
        }
        might = might || finding.limits.stepwise;
      }
    }
    return might && is_measured(symptom);
  });
}

std::string_view output_of(const Symptom& symptom) {
  return std::string_view(symptom.cause).substr(0, symptom.cause.find(' '));
}

bool remains(const Symptom& symptom, const Symptom& lenient) {
  if (output_of(symptom) != output_of(lenient)) {
    return false;
  }
  const bool are_all_non_finite = lenient.wrong > 0 && lenient.non_finite == lenient.wrong;
  return !is_measured(lenient) ||
         (symptom.non_finite > 0 ? lenient.non_finite > 0 : !are_all_non_finite);
}

}  // namespace

void mark_stepwise(FindingLists findings, Reference& reference, const Case& test,
                   const Outcome& outcome, Verdicts& verdicts) {
  if (std::ranges::none_of(verdicts, [&](const Verdict& verdict) {
        return hinges_on_steps(findings, test, verdict);
      })) {
    return;
  }
  Answer answer = reference.stepwise_answer(test, affordable_effort(test));
  if (answer.rejected) {
    return;
  }
  // The errors of such a kernel may well all go one way.
  for (Expected& output : answer.outputs) {
    output.spread.reset();
  }
  const Verdicts lenient = judge(test, answer, outcome);
  for (Verdict& verdict : verdicts) {
    const auto same = std::ranges::find(lenient, verdict.direction, &Verdict::direction);
    if (same == lenient.end() || verdict.status != Status::fail || verdict.symptoms.empty()) {
      continue;
    }
    // Apart, so that a NaN with another cause does not count against the finite elements.
    verdict.symptoms = symptoms_of(verdict);
    for (Symptom& symptom : verdict.symptoms) {
      symptom.stepwise =
          is_measured(symptom) && std::ranges::none_of(same->symptoms, [&](const Symptom& left) {
            return remains(symptom, left);
          });
    }
  }
}

}  // namespace assay::harness
