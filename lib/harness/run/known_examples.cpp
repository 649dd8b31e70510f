#include "harness/run/known_examples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "harness/judge/grading.hpp"
#include "harness/judge/symptom.hpp"

namespace assay::harness {
namespace {

// In input elements. A pinned case may be larger, because it mostly repeats a few values.
constexpr std::int64_t kLargestExample = 1 << 10;
constexpr std::int64_t kLargestPinnedExample = 1 << 20;

/// Greater for a better example.
auto merit_of(const KnownExample& example, bool has_case) {
  // A known crash is not run, and empty tensors may never reach the kernel that has it.
  const bool is_doubtful = example.shown.status == Status::skip && example.elements == 0;
  return std::tuple(example.shown.severity, has_case, !is_doubtful, !example.is_pinned,
                    example.shown.law.empty(), -example.elements);
}

auto merit_of(const KnownExample& example) {
  return merit_of(example, example.shown.test.has_value());
}

/// Null if neither the case nor the finding's pinned one can be shown.
const Case* case_to_show(const KnownFinding& finding, const Case* test) {
  if (test == nullptr || input_elements(*test) <= kLargestExample) {
    return test;
  }
  const Case* pinned = finding.pinned ? &finding.pinned->test : nullptr;
  return pinned != nullptr && pinned->op == test->op &&
                 input_elements(*pinned) <= kLargestPinnedExample
             ? pinned
             : nullptr;
}

void offer_example(Result& result, const KnownFinding& finding, Failure failure,
                   const Occasion& occasion) {
  const Case* test = occasion.test;
  const Case* shown = case_to_show(finding, test);
  failure.law = occasion.law;
  KnownExample example{.shown = std::move(failure),
                       .is_pinned = shown != nullptr && shown != test && *shown != *test,
                       .elements = test == nullptr ? 0 : input_elements(*test)};
  const auto kept = result.known_examples.find(finding.id);
  if (kept != result.known_examples.end() &&
      merit_of(example, shown != nullptr) <= merit_of(kept->second)) {
    return;
  }
  if (test != nullptr && (shown == nullptr || example.is_pinned)) {
    example.shown.message =
        fmt::format("{}In the large case {} {}:\n{}",
                    example.is_pinned ? "The finding's own case is shown. " : "",
                    name_of(test->dtype()), describe_arguments(*test), example.shown.message);
  }
  if (shown != nullptr) {
    example.shown.test = *shown;
  }
  result.known_examples.insert_or_assign(finding.id, std::move(example));
}

}  // namespace

void note_known_failure(Result& result, const Match& known, const Verdict& verdict,
                        const Occasion& occasion) {
  const std::vector<Symptom> covered = symptoms_of(verdict);
  for (std::size_t index = 0; index < known.findings.size(); ++index) {
    const Symptom& symptom = covered.at(index);
    Verdict part = verdict;
    // `symptoms_of` may split or rename an output's symptom, but keeps its message.
    std::erase_if(part.symptoms,
                  [&](const Symptom& other) { return other.message != symptom.message; });
    offer_example(result, *known.findings[index],
                  {.status = Status::known,
                   .cause = symptom.cause,
                   .message = index == 0 ? verdict.message : symptom.message,
                   .severity = severity_of(part, occasion.test)},
                  occasion);
  }
}

void note_known_crash(Result& result, const std::vector<KnownFinding>& findings,
                      const Verdict& verdict, const Occasion& occasion) {
  for (const KnownFinding& finding : findings) {
    if (finding.is_dangerous() && verdict.message.ends_with(' ' + finding.id) &&
        finding.covers(*occasion.test, verdict.direction)) {
      offer_example(result, finding,
                    {.status = Status::skip,
                     .cause = "crash",
                     .message = "not run: " + verdict.message,
                     .severity = Severity::crash},
                    occasion);
    }
  }
}

std::set<const KnownExample*> best_examples(const Results& results) {
  std::map<std::array<std::string_view, 3>, const KnownExample*> best;
  for (const auto& [key, result] : results) {
    for (const auto& [id, example] : result.known_examples) {
      const KnownExample*& kept = best[{key.family, key.op, id}];
      if (kept == nullptr || merit_of(example) > merit_of(*kept)) {
        kept = &example;
      }
    }
  }
  std::set<const KnownExample*> examples;
  for (const auto& [names, example] : best) {
    examples.insert(example);
  }
  return examples;
}

}  // namespace assay::harness
