#include "reports/compare/differences.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace assay::reports {
namespace {

using harness::Json;

constexpr std::array<std::string_view, 7> kCourseOfTheRun = {
    "started", "seconds", "complete", "stages", "shards", "regressions_passing_raw", "fail_on"};

std::string text_of(const Json& value) {
  if (value.is_string()) {
    return value.get<std::string>();
  }
  if (!value.is_array()) {
    return value.is_null() ? "" : value.dump();
  }
  std::string text;
  for (const Json& item : value) {
    text += (text.empty() ? "" : ", ") + text_of(item);
  }
  return text;
}

const Json& member_of(const Json& value, const std::string& key) {
  static const Json kAbsent;
  const auto found = value.find(key);
  return found == value.end() ? kAbsent : *found;
}

std::set<std::string> keys_of(const Json& before, const Json& after) {
  std::set<std::string> keys;
  for (const Json* value : {&before, &after}) {
    for (auto entry = value->begin(); value->is_object() && entry != value->end(); ++entry) {
      keys.insert(entry.key());
    }
  }
  return keys;
}

void add_differences(const std::string& name, const Json& before, const Json& after,
                     std::vector<Difference>& differences) {
  if (before == after) {
    return;
  }
  const std::set<std::string> keys = keys_of(before, after);
  // People ask which libtorch it was, not which build.libtorch.
  const std::string prefix = name == "build" ? "" : name + '.';
  for (const std::string& key : keys) {
    add_differences(prefix + key, member_of(before, key), member_of(after, key), differences);
  }
  if (keys.empty() && text_of(before) != text_of(after)) {
    differences.push_back({name, text_of(before), text_of(after)});
  }
}

Json findings_by_id(const StoredRun& run) {
  Json findings = Json::object();
  for (const StoredFinding& finding : run.findings) {
    findings[finding.id] = "applies";
  }
  return findings;
}

}  // namespace

std::vector<Difference> differences_between(const StoredRun& old_run, const StoredRun& new_run) {
  std::vector<Difference> differences;
  for (const std::string& key : keys_of(old_run.environment, new_run.environment)) {
    const Json& before = member_of(old_run.environment, key);
    const Json& after = member_of(new_run.environment, key);
    // The reference is described only by a run that needed it.
    const bool is_one_sided = key == "reference" && (before.is_null() || after.is_null());
    if (key == "known_findings") {
      add_differences(key, findings_by_id(old_run), findings_by_id(new_run), differences);
    } else if (!is_one_sided && std::ranges::count(kCourseOfTheRun, key) == 0) {
      add_differences(key, before, after, differences);
    }
  }
  return differences;
}

}  // namespace assay::reports
