#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "harness/device.hpp"
#include "reports/results_file.hpp"

namespace assay::reports {
namespace {

constexpr int kResultsFormat = 1;

Json failure_to_json(const Run& run, const Failure& failure) {
  Json json = {{"status", name_of(failure.status)},
               {"cause", failure.cause},
               {"message", failure.message},
               {"count", failure.count}};
  if (failure.test) {
    json["arguments"] = describe_arguments(*failure.test);
    const std::string file = failure_file(*failure.test, failure.law);
    json["case_file"] = file;
    json["replay"] = "assay replay " + run.replay_flags + file;
    for (const Regime regime : regimes_of(*failure.test)) {
      json["regimes"].push_back(name_of(regime));
    }
  }
  return json;
}

Json result_to_json(const Pass& pass, const ResultKey& key, const Result& result) {
  const Run& run = pass.run;
  Json json = {{"suite", key.suite},
               {"check", key.check},
               {"family", key.family},
               {"op", key.op},
               {"dtype", name_of(key.dtype)},
               {"device", run.device},
               {"direction", name_of(key.direction)},
               {"status", name_of(result.status)},
               {"cases", result.cases},
               {"known_cases", result.known_cases},
               {"not_run", result.not_run},
               {"rejected", result.rejected},
               {"elements", result.elements},
               {"unjudged", result.unjudged},
               {"worst_ratio", result.worst_ratio}};
  const auto add_unless_empty = [&](const char* name, const auto& value) {
    if (!value.empty()) {
      json[name] = value;
    }
  };
  add_unless_empty("switches", pass.switches);
  add_unless_empty("reason", result.reason);
  add_unless_empty("known", result.known);
  add_unless_empty("notes", result.notes);
  for (const auto& [name, value] : result.measured) {
    json["measured"][name] = real_to_json(value);
  }
  for (const auto& [name, values] : result.series) {
    Json& series = json["series"][name] = Json::array();
    std::ranges::transform(values, std::back_inserter(series), real_to_json);
  }
  if (parse_device(run.device).type != DeviceType::cpu && result.cases > 0) {
    json["transfers"] = result.transfers ? Json(*result.transfers) : Json("not observed");
  }
  for (const auto& [regime, count] : result.regimes) {
    json["regimes"][std::string(name_of(regime))] = count.cases;
  }
  for (const Failure& failure : result.failures) {
    json["failures"].push_back(failure_to_json(run, failure));
  }
  return json;
}

}  // namespace

void write_results_json(const Path& folder, const Json& environment,
                        const std::vector<Pass>& passes) {
  Json document = {
      {"format", kResultsFormat}, {"environment", environment}, {"results", Json::array()}};
  for (const Pass& pass : passes) {
    for (const auto& [key, result] : pass.results) {
      document["results"].push_back(result_to_json(pass, key, result));
    }
  }
  write_file(folder / "results.json",
             document.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace assay::reports
