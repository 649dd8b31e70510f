#include "reports/dashboard/track.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <tuple>

namespace assay::reports::dashboard {
namespace {

using harness::Json;

constexpr std::string_view kOwnPrefix = "assay_";
constexpr std::string_view kDefaultSuites = "e2e,golden,property";

std::string as_text(const Json& value) {
  if (value.is_null() || value == false) {
    return "";
  }
  if (!value.is_array()) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  }
  std::vector<std::string> items;
  std::ranges::transform(value, std::back_inserter(items), as_text);
  std::ranges::sort(items);
  return fmt::format("{}", fmt::join(items, ","));
}

std::string without_empty(std::vector<std::string> words) {
  std::erase(words, "");
  return fmt::format("{}", fmt::join(words, " "));
}

std::string flag(const StoredRun& run, const std::string& name, std::string_view usual = "") {
  const std::string value = setting_of(run, "/" + name);
  if (value.empty() || value == usual) {
    return "";
  }
  return value == "true" ? "--" + name : fmt::format("--{} {}", name, value);
}

bool can_compare(const StoredRun& one, const StoredRun& other) {
  const auto is_either = [&](std::string_view command) {
    return one.command == command || other.command == command;
  };
  if (one.recorded("name") != other.recorded("name") ||
      device_type_of(one.device) != device_type_of(other.device)) {
    return false;
  }
  if (one.command == other.command) {
    return true;
  }
  return !is_either("mutate") && (!is_either("bench") || (one.timings && other.timings));
}

}  // namespace

std::string setting_of(const StoredRun& run, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return run.environment.contains(place) ? as_text(run.environment[place]) : "";
}

std::string switches_of(const StoredRun& run) {
  return without_empty({flag(run, "prefix", kOwnPrefix), flag(run, "raw"), flag(run, "tf32"),
                        flag(run, "deterministic"), flag(run, "attention")});
}

std::string subject_of(const StoredRun& run) {
  if (std::string name = run.recorded("name"); !name.empty()) {
    return name;
  }
  std::string prefix =
      run.environment.contains("prefix") ? run.recorded("prefix") : std::string(kOwnPrefix);
  if (prefix.ends_with('_')) {
    prefix.pop_back();
  }
  return prefix.empty() ? "library" : prefix;
}

std::string track_of(const StoredRun& run) {
  const bool is_check = run.command == "check";
  const std::string suites = is_check ? setting_of(run, "/suites") : "";
  return without_empty({run.recorded("name"), run.device, is_check ? "" : run.command,
                        suites == kDefaultSuites ? "" : suites, switches_of(run),
                        flag(run, "shard")});
}

SharedRun most_alike(const std::vector<SharedRun>& candidates, const StoredRun& run) {
  const auto likeness = [&](const StoredRun& other) {
    return std::tuple(track_of(other) == track_of(run), switches_of(other) == switches_of(run),
                      other.command == run.command);
  };
  SharedRun best;
  for (const SharedRun& candidate : candidates) {
    if (can_compare(*candidate, run) && (!best || likeness(*candidate) >= likeness(*best))) {
      best = candidate;
    }
  }
  return best;
}

}  // namespace assay::reports::dashboard
