#include "harness/run/fault_models.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/judge/judge.hpp"
#include "harness/judge/symptom.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

// In input elements. So few terms cannot stall a sum, which would look like a bias.
constexpr std::int64_t kLargestPooledCase = 128;

/// A model that is not among `tried`, and could explain a symptom that no finding covers.
const FaultModel* next_model(FindingLists findings, const Case& test, const Verdicts& verdicts,
                             const std::vector<FaultModel>& tried) {
  for (const Verdict& verdict : verdicts) {
    for (const Symptom& symptom :
         verdict.status == Status::fail ? symptoms_of(verdict) : std::vector<Symptom>()) {
      const FaultModel* untried = nullptr;
      bool is_covered = false;
      for (const KnownFinding& finding : std::views::join(findings)) {
        if (!is_covered && finding.covers(test, verdict.direction) &&
            finding.covers_cause(symptom.cause)) {
          const FaultModel& model = finding.limits.model;
          is_covered = finding.limits.hold_for(symptom);
          untried = model.is_given() && std::ranges::count(tried, model) == 0 ? &model : untried;
        }
      }
      if (untried != nullptr && !is_covered && is_measured(symptom)) {
        return untried;
      }
    }
  }
  return nullptr;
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

/// Lets the pool see a bias in an op whose small cases mostly fail by a recorded rounding.
void measure_against_model(const Verdicts& modelled, Verdicts& verdicts) {
  for (Verdict& verdict : verdicts) {
    const auto same = std::ranges::find(modelled, verdict.direction, &Verdict::direction);
    if (verdict.status == Status::fail && same != modelled.end() && same->status == Status::pass) {
      verdict.errors = same->errors;
    }
  }
}

void mark(const FaultModel& model, Answer answer, const Case& test, const Outcome& outcome,
          Verdicts& verdicts) {
  if (answer.rejected) {
    return;
  }
  if (input_elements(test) <= kLargestPooledCase) {
    measure_against_model(judge(test, answer, outcome), verdicts);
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
      const auto is_left = [&](const Symptom& left) { return remains(symptom, left); };
      if (is_measured(symptom) && std::ranges::none_of(same->symptoms, is_left)) {
        symptom.models.push_back(model);
      }
    }
  }
}

}  // namespace

void mark_models(FindingLists findings, Reference& reference, const Case& test,
                 const Outcome& outcome, Verdicts& verdicts) {
  // Few runs may leave a bound too tight, so what they do not explain is asked again.
  for (const Effort effort : std::set{Effort::quick, affordable_effort(test), Effort::thorough}) {
    std::vector<FaultModel> tried;
    while (const FaultModel* model = next_model(findings, test, verdicts, tried)) {
      tried.push_back(*model);
      try {
        mark(*model, reference.faulty_answer(test, effort, *model), test, outcome, verdicts);
      } catch (const Error&) {
        // Goldens and typed cases are also judged without Python. No model then covers a failure.
        return;
      }
    }
  }
}

}  // namespace assay::harness
