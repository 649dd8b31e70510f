#include "reports/speed/timings.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/support/error.hpp"
#include "reports/speed/speed.hpp"

namespace assay::reports {
namespace {

using harness::Error;
using simdjson::dom::element;
using simdjson::dom::object;

constexpr std::string_view kSettingPrefix = "setting_";
// A comparison looks at every pair of repetitions.
constexpr std::size_t kMostRepetitions = 1000;

/// The numbers of a repetition that are Google Benchmark's own, and no counters.
constexpr std::array<std::string_view, 8> kBookkeeping = {
    "family_index", "per_family_instance_index",
    "repetitions",  "repetition_index",
    "threads",      "iterations",
    "real_time",    "cpu_time"};

double seconds_in(std::string_view unit) {
  static const std::map<std::string_view, double> kUnits = {
      {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto found = kUnits.find(unit);
  if (found == kUnits.end()) {
    throw Error("expected a time_unit of ns, us, ms or s but received '{}'", unit);
  }
  return found->second;
}

double positive(double time, std::string_view name) {
  if (!(time > 0) || !std::isfinite(time)) {
    throw Error("expected a positive time for {} but received {}", name, time);
  }
  return time;
}

/// Google Benchmark keeps only text in a context.
void read_context(const object& context, Timings& timings) {
  const std::string_view format = context["assay_format"];
  if (format != std::to_string(kTimingsFormat)) {
    throw Error("has format {}, but this Assay reads up to format {}", format, kTimingsFormat);
  }
  timings.hardware = std::string_view(context["hardware"]);
  for (const auto& [key, value] : context) {
    if (key.starts_with(kSettingPrefix)) {
      timings.settings.emplace(key.substr(kSettingPrefix.size()), std::string_view(value));
    }
  }
}

Timings read_document(const element& document) {
  Timings timings;
  read_context(document["context"], timings);
  std::map<Timing*, std::map<std::string_view, std::vector<double>>> counters;
  for (const object run : document["benchmarks"]) {
    if (std::string_view(run["run_type"]) != "iteration") {
      continue;
    }
    const std::string_view name = run["name"];
    const std::size_t slash = name.rfind('/');
    Timing& timing =
        timings.benchmarks[std::string(name.substr(0, slash))][std::string(name.substr(slash + 1))];
    timing.seconds.push_back(positive(run["real_time"], name) * seconds_in(run["time_unit"]));
    if (timing.seconds.size() > kMostRepetitions) {
      throw Error("{} is past the limit of {} repetitions", name, kMostRepetitions);
    }
    for (const auto& [key, value] : run) {
      if (const auto* control = std::ranges::find(kControlCounters, key);
          control != kControlCounters.end()) {
        timing.controls[control - kControlCounters.begin()].push_back(positive(value, name));
      } else if (value.is_number() && std::ranges::count(kBookkeeping, key) == 0) {
        counters[&timing][key].push_back(value);
      }
    }
  }
  for (const auto& [timing, by_name] : counters) {
    for (const auto& [name, values] : by_name) {
      timing->counters.emplace(name, median_and_quartiles(values).value);
    }
  }
  return timings;
}

}  // namespace

const Timing* Timings::find(std::string_view benchmark, std::string_view side) const {
  const auto sides = benchmarks.find(std::string(benchmark));
  if (sides == benchmarks.end()) {
    return nullptr;
  }
  const auto found = sides->second.find(side);
  return found == sides->second.end() ? nullptr : &found->second;
}

std::string setting_key(std::string_view name) { return std::string(kSettingPrefix).append(name); }

std::optional<Timings> read_timings(const harness::Path& folder) {
  const harness::Path path = folder / kTimingsFile;
  if (!exists(path)) {
    return std::nullopt;
  }
  const std::string text = harness::read_file(path);
  try {
    simdjson::dom::parser parser;
    return read_document(parser.parse(text));
  } catch (const simdjson::simdjson_error& error) {
    throw Error("{}: is damaged: {}", path.string(), error.what());
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

}  // namespace assay::reports
