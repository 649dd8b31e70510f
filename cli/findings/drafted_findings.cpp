#include "cli/findings/drafted_findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <nlohmann/json.hpp>

#include "cli/findings/failing_inputs.hpp"
#include "harness/case/case_json.hpp"
#include "harness/judge/residency.hpp"
#include "harness/judge/symptom.hpp"

namespace assay::cli {
namespace {

using Symptoms = std::vector<const Symptom*>;

// A larger case would drown the file, which people read and review.
constexpr std::int64_t kMostElementsPinned = 128;
constexpr std::size_t kLongestReason = 300;
// This many of the largest errors show how much larger the next may be.
constexpr std::size_t kTail = 8;
constexpr std::size_t kEnoughFailures = 2 * kTail;
constexpr double kLeastHeadroom = 2;
// A larger one tells how near to zero a right value happened to be, and nothing of the fault.
constexpr double kLargestUsefulError = 32;
// A count above this goes with the size of the cases, not with the fault.
constexpr std::int64_t kMostWrongElements = 64;

/// One fault may show as "result bias" under one seed and as "result precision" under the next, so
/// the first stands for both.
std::string common_cause(const std::string& cause) {
  return graver_cause(cause) == cause ? cause : cause.substr(0, cause.rfind(' ')) + " bias";
}

std::vector<std::string> causes_for(const std::string& common) {
  if (graver_cause(common) == common) {
    return {common};
  }
  return {common, common.substr(0, common.rfind(' ')) + " precision"};
}

/// The factor between the largest of some sizes and the end of their tail.
double spread_of(const std::vector<double>& descending) {
  const double last = descending[std::clamp<std::size_t>(descending.size() / 2, 1, kTail) - 1];
  return descending.front() == last ? 1 : descending.front() / last;
}

template <class Size>
std::vector<double> sizes_of(const Symptoms& symptoms, Size Symptom::* member) {
  std::vector<double> sizes;
  for (const Symptom* symptom : symptoms) {
    sizes.push_back(static_cast<double>(symptom->*member));
  }
  std::ranges::sort(sizes, std::greater());
  return sizes;
}

/// Twice the largest size, and more where the sizes are few or still scatter at the top. Even if
/// their tail is a power law, as many failures again pass it less than once in 100 times.
std::optional<double> limit_above(const std::vector<double>& descending) {
  const double fewness = std::max(1.0, static_cast<double>(kTail) / descending.size());
  const double limit =
      descending.front() * kLeastHeadroom * fewness * std::pow(spread_of(descending), 3);
  const double rounded = std::strtod(fmt::format("{:.1e}", limit).c_str(), nullptr);
  return std::isfinite(rounded) ? std::optional(rounded) : std::nullopt;
}

ErrorLimits limits_for(const Symptoms& symptoms) {
  if (!std::ranges::all_of(symptoms, [](const Symptom* one) { return is_measured(*one); })) {
    return {};
  }
  const bool are_many = symptoms.size() >= kEnoughFailures;
  const bool all_non_finite = std::ranges::all_of(
      symptoms, [](const Symptom* one) { return one->wrong > 0 && one->non_finite == one->wrong; });
  ErrorLimits limits{.at_edge = are_many && std::ranges::all_of(symptoms, &Symptom::at_edge)};
  if (!all_non_finite) {
    limits.relative_error = limit_above(sizes_of(symptoms, &Symptom::relative_error));
  }
  // An error as large as the value says little. The fault may still be a small constant, or touch
  // only a few elements.
  if (limits.relative_error > kLargestUsefulError) {
    limits.relative_error.reset();
  }
  if (symptoms.size() >= kTail && limits.relative_error.value_or(1) >= 1) {
    const std::vector<double> differences = sizes_of(symptoms, &Symptom::absolute_error);
    if (!all_non_finite && spread_of(differences) <= kLeastHeadroom) {
      limits.absolute_error = limit_above(differences);
    }
    const std::vector<double> counts = sizes_of(symptoms, &Symptom::wrong);
    if (are_many && spread_of(counts) == 1 && counts.front() > 0 &&
        counts.front() <= kMostWrongElements) {
      limits.wrong = static_cast<std::int64_t>(kLeastHeadroom * counts.front());
    }
  }
  return limits;
}

std::string first_line(const std::string& text) {
  std::size_t end = std::min({text.find('\n'), text.size(), kLongestReason});
  // Not inside a character.
  while (end > 0 && end < text.size() && (static_cast<unsigned char>(text[end]) >> 6) == 2) {
    --end;
  }
  return text.substr(0, end);
}

/// "log1p-f32-forward-result-values".
std::string unused_id(const KnownFinding& finding, const Json& list) {
  std::vector<std::string_view> words = {finding.ops.front(), name_of(finding.dtypes.front()),
                                         finding.directions.front()};
  words.insert(words.end(), finding.checks.begin(), finding.checks.end());
  words.push_back(finding.causes.front());
  std::string stem = fmt::to_string(fmt::join(words, "-"));
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  std::string id = stem;
  const auto has_id = [&](const Json& other) { return other["id"] == id; };
  for (int number = 2; std::ranges::any_of(list, has_id); ++number) {
    id = fmt::format("{}-{}", stem, number);
  }
  return id;
}

}  // namespace

void DraftedFindings::add(const ResultKey& key, const Check* check, const Verdict& verdict,
                          const Case* test) {
  if (is_excusable(verdict) != is_failure(verdict.status)) {
    return;
  }
  const bool is_law = check != nullptr && check->is_law;
  Seen seen{.is_seeded = check != nullptr && check->endless};
  if (test != nullptr) {
    Facts facts(*test);
    for (const std::string& name : fact_names(test->signature())) {
      seen.facts.push_back(facts[name]);
    }
  }
  if (is_failure(verdict.status)) {
    seen.symptoms = symptoms_of(verdict);
    const Match kept =
        test == nullptr ? match(kept_, verdict, key) : match(kept_, verdict, *test, key.check);
    for (const Symptom& symptom : kept.uncovered) {
      seen.new_causes.insert(common_cause(symptom.cause));
    }
    // A law may fail backward on a case that has no upstream, which no finding could pin.
    if (test != nullptr && input_elements(*test) <= kMostElementsPinned &&
        key.direction <= test->direction()) {
      seen.test = std::make_shared<const Case>(*test);
    }
  }
  // A broken law is no excuse for wrong values.
  const Group group{key.dtype, key.direction, is_law || test == nullptr ? key.check : "",
                    test != nullptr};
  seen_[test == nullptr ? key.op : test->op][group].push_back(std::move(seen));
}

std::vector<KnownFinding> DraftedFindings::draw(const std::string& op, const Group& group,
                                                const std::vector<Seen>& seen,
                                                const std::string& cause) const {
  const auto symptoms_in = [&](const Seen& one) {
    Symptoms found;
    for (const Symptom& symptom : one.symptoms) {
      if (common_cause(symptom.cause) == cause) {
        found.push_back(&symptom);
      }
    }
    return found;
  };
  std::vector<Sample> samples;
  for (const Seen& one : seen) {
    const std::vector<double> errors = sizes_of(symptoms_in(one), &Symptom::relative_error);
    samples.push_back({one.facts, !errors.empty(),
                       errors.empty() ? 0 : std::min(errors.front(), 1.0), one.is_seeded});
  }

  std::vector<KnownFinding> findings;
  const auto names = group.has_cases ? fact_names(signature_of(op)) : std::vector<std::string>();
  for (const auto& [where, failures] : failing_regions(names, samples)) {
    const auto is_new = [&](std::size_t place) { return seen[place].new_causes.contains(cause); };
    if (std::ranges::none_of(failures, is_new)) {
      continue;
    }
    Symptoms symptoms;
    for (const std::size_t place : failures) {
      std::ranges::copy(symptoms_in(seen[place]), std::back_inserter(symptoms));
    }
    // A small case with a clear error and no other fault, so that it passes just when this is
    // fixed.
    const double largest = sizes_of(symptoms, &Symptom::relative_error).front();
    const Seen& shown = seen[*std::ranges::min_element(failures, {}, [&](std::size_t place) {
      const Seen& one = seen[place];
      const bool has_other_fault = one.symptoms.size() > symptoms_in(one).size();
      return std::tuple(!one.test, has_other_fault,
                        samples[place].error * kTail < std::min(largest, 1.0),
                        one.test ? input_elements(*one.test) : 0);
    })];
    KnownFinding& finding = findings.emplace_back(
        KnownFinding{.reason = first_line(symptoms_in(shown).front()->message),
                     .ops = {op},
                     .dtypes = {group.dtype},
                     .devices = {std::string(type_name(device_))},
                     .directions = {std::string(name_of(group.direction))},
                     .causes = causes_for(cause),
                     .limits = limits_for(symptoms),
                     .where = where,
                     .subject = subject_});
    if (!group.check.empty()) {
      finding.checks = {group.check};
    }
    if (shown.test) {
      finding.pinned =
          std::make_shared<TypedCase>(TypedCase{.test = *shown.test, .check = group.check});
    }
  }
  return findings;
}

void DraftedFindings::redraw(const std::string& op) {
  std::vector<KnownFinding>& drafts = drafts_[op] = {};
  for (const auto& [group, seen] : seen_[op]) {
    std::set<std::string> causes;
    for (const Seen& one : seen) {
      causes.insert(one.new_causes.begin(), one.new_causes.end());
    }
    for (const std::string& cause : causes) {
      std::ranges::move(draw(op, group, seen, cause), std::back_inserter(drafts));
    }
  }
}

bool DraftedFindings::has_rare_cause(const std::string& op) const {
  const auto has_one = [](const auto& entry) {
    std::map<std::string, std::size_t> counts;
    for (const Seen& one : entry.second) {
      for (const Symptom& symptom : one.symptoms) {
        counts[common_cause(symptom.cause)] += one.is_seeded ? 1 : 0;
      }
    }
    // Other seeds say nothing about a cause that only stored cases show.
    return entry.first.has_cases && std::ranges::any_of(counts, [](const auto& count) {
             return count.second > 0 && count.second < kEnoughFailures;
           });
  };
  const auto groups = seen_.find(op);
  return groups != seen_.end() && std::ranges::any_of(groups->second, has_one);
}

std::vector<KnownFinding> DraftedFindings::drafts() const {
  std::vector<KnownFinding> findings;
  for (const auto& [op, drafts] : drafts_) {
    std::ranges::copy(drafts, std::back_inserter(findings));
  }
  return findings;
}

std::vector<KnownFinding> DraftedFindings::all() const {
  std::vector<KnownFinding> findings = kept_;
  std::ranges::move(drafts(), std::back_inserter(findings));
  return findings;
}

void append_draft(Json& list, const KnownFinding& draft) {
  Json json;
  json["id"] = unused_id(draft, list);
  json["reason"] = draft.reason;
  json["ops"] = draft.ops;
  json["dtypes"].push_back(name_of(draft.dtypes.front()));
  if (!draft.subject.empty()) {
    json["subject"] = draft.subject;
  }
  json["devices"] = draft.devices;
  json["directions"] = draft.directions;
  json["causes"] = draft.causes;
  if (!draft.checks.empty()) {
    json["checks"] = draft.checks;
  }
  const auto add_limit = [&](const char* key, const auto& limit) {
    if (limit) {
      json[key] = *limit;
    }
  };
  add_limit("error", draft.limits.relative_error);
  add_limit("absolute_error", draft.limits.absolute_error);
  add_limit("wrong_elements", draft.limits.wrong);
  if (draft.limits.at_edge) {
    json["at_edge"] = true;
  }
  for (const Condition& condition : draft.where) {
    json["where"].push_back(condition.text());
  }
  if (draft.pinned) {
    json["case"] = case_to_json(draft.pinned->test, Encoding::text);
    if (!draft.pinned->check.empty()) {
      json["case"]["check"] = draft.pinned->check;
    }
  }
  list.push_back(std::move(json));
}

}  // namespace assay::cli
