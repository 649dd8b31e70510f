#include "cli/drafted_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "harness/case_json.hpp"
#include "harness/residency.hpp"

namespace assay::cli {
namespace {

// A larger case would drown the file, which people read and review.
constexpr std::int64_t kMostElementsPinned = 128;

bool may_be_covered(const Failure& failure) {
  return is_excusable({.status = failure.status, .cause = failure.cause});
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

KnownFinding narrowest_finding(const ResultKey& key, const Failure& failure, DeviceType device) {
  KnownFinding finding{.reason = first_line(failure.message),
                       .ops = {key.op},
                       .dtypes = {key.dtype},
                       .devices = {std::string(name_of(device))},
                       .directions = {std::string(name_of(key.direction))}};
  // A broken law is no excuse for wrong values.
  if (!failure.test || !failure.law.empty()) {
    finding.checks = {key.check};
  }
  if (!failure.test) {
    return finding;
  }
  finding.regimes = regimes_of(*failure.test);
  // What is wrong on ordinary values is wrong in the harder regimes too.
  std::erase(finding.regimes, Regime::ordinary);
  // A law may fail backward on a case that has no upstream, which the finding then does not cover.
  if (input_elements(*failure.test) <= kMostElementsPinned &&
      key.direction <= failure.test->direction()) {
    finding.pinned = TypedCase{.test = *failure.test, .check = failure.law};
  }
  return finding;
}

bool share_op_and_direction(const KnownFinding& first, const KnownFinding& second) {
  return first.ops == second.ops && first.directions == second.directions;
}

/// Whether `wide` covers all that `narrow` does.
bool includes(const KnownFinding& wide, const KnownFinding& narrow) {
  // A failure without a case is covered only by a finding that names its check.
  const bool includes_checks =
      wide.checks == narrow.checks || (wide.checks.empty() && narrow.pinned);
  return share_op_and_direction(wide, narrow) && wide.dtypes == narrow.dtypes && includes_checks &&
         std::ranges::includes(narrow.regimes, wide.regimes);
}

std::vector<Regime> shared_regimes(const KnownFinding& first, const KnownFinding& second) {
  std::vector<Regime> shared;
  if (share_op_and_direction(first, second) && first.dtypes == second.dtypes &&
      first.checks == second.checks) {
    std::ranges::set_intersection(first.regimes, second.regimes, std::back_inserter(shared));
  }
  return shared;
}

template <class Item>
std::vector<std::string_view> names_of(const std::vector<Item>& items) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Item item : items) {
    names.push_back(name_of(item));
  }
  return names;
}

/// "log1p-forward-extreme".
std::string unused_id(const KnownFinding& finding, const Json& list) {
  std::vector<std::string_view> words = {finding.ops.front(), finding.directions.front()};
  words.insert(words.end(), finding.checks.begin(), finding.checks.end());
  std::ranges::copy(names_of(finding.regimes), std::back_inserter(words));
  const std::string stem = fmt::to_string(fmt::join(words, "-"));
  std::string id = stem;
  const auto has_id = [&](const Json& other) { return other["id"] == id; };
  for (int number = 2; std::ranges::any_of(list, has_id); ++number) {
    id = fmt::format("{}-{}", stem, number);
  }
  return id;
}

Json finding_to_json(const KnownFinding& finding, const std::string& id) {
  Json json;
  json["id"] = id;
  json["reason"] = finding.reason;
  json["ops"] = finding.ops;
  json["dtypes"] = names_of(finding.dtypes);
  json["devices"] = finding.devices;
  json["directions"] = finding.directions;
  if (!finding.checks.empty()) {
    json["checks"] = finding.checks;
  }
  if (!finding.regimes.empty()) {
    json["regimes"] = names_of(finding.regimes);
  }
  if (finding.pinned) {
    json["case"] = case_to_json(finding.pinned->test, Encoding::text);
    if (!finding.pinned->check.empty()) {
      json["case"]["check"] = finding.pinned->check;
    }
  }
  return json;
}

}  // namespace

std::set<std::string> DraftedFindings::cover(const Results& results) {
  std::set<std::string> changed;
  for (const auto& [key, result] : results) {
    for (const Failure& failure : result.failures) {
      if (!may_be_covered(failure)) {
        inexcusable_.emplace(key.op, failure.cause);
      } else if (cover(key, failure)) {
        changed.insert(key.op);
      }
    }
  }
  return changed;
}

bool DraftedFindings::cover(const ResultKey& key, const Failure& failure) {
  const bool is_covered =
      failure.test ? find_covering(findings_, *failure.test, key.direction, key.check) != nullptr
                   : match(findings_, {}, key).whole() != nullptr;
  if (is_covered) {
    return false;
  }
  KnownFinding added = narrowest_finding(key, failure, device_);
  // A regime that two failures share is the likely cause of both.
  for (const KnownFinding& earlier : findings_) {
    if (std::vector<Regime> shared = shared_regimes(earlier, added); !shared.empty()) {
      added.regimes = std::move(shared);
      break;
    }
  }
  std::erase_if(findings_, [&](const KnownFinding& earlier) { return includes(added, earlier); });
  findings_.push_back(std::move(added));
  return true;
}

void DraftedFindings::append_to(Json& list) const {
  std::vector<KnownFinding> joined;
  for (const KnownFinding& finding : findings_) {
    const auto twin = std::ranges::find_if(joined, [&](const KnownFinding& other) {
      return share_op_and_direction(other, finding) && other.checks == finding.checks &&
             other.regimes == finding.regimes;
    });
    if (twin == joined.end()) {
      joined.push_back(finding);
    } else {
      twin->dtypes.push_back(finding.dtypes.front());
      std::ranges::sort(twin->dtypes);
    }
  }
  std::ranges::stable_sort(joined, {}, &KnownFinding::ops);
  for (const KnownFinding& finding : joined) {
    list.push_back(finding_to_json(finding, unused_id(finding, list)));
  }
}

bool depends_on_its_case(const Failure& failure) { return failure.test && may_be_covered(failure); }

}  // namespace assay::cli
