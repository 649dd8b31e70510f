#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "harness/run/known_examples.hpp"
#include "harness/tensor/device.hpp"
#include "reports/store/run_files.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports {
namespace {

// Where everything fails, the file must still stay small enough to be read.
constexpr std::size_t kMostFailuresIllustrated = 500;
constexpr std::size_t kMostInputsShown = 16;
constexpr std::int64_t kMostElementsShown = 32;

/// "t = [1, 2.5]" for each tensor, in row-major order.
std::vector<std::string> describe_inputs(const Case& test) {
  std::vector<std::string> lines;
  for (const auto& [name, param, operand] : operands_of(test)) {
    if (lines.size() == kMostInputsShown) {
      lines.emplace_back("...");
      break;
    }
    std::vector<std::string> elements;
    for (std::int64_t index = 0; index < std::min(operand->size(), kMostElementsShown); ++index) {
      elements.push_back(operand->text(index));
    }
    if (operand->size() > kMostElementsShown) {
      elements.push_back(fmt::format("... {} more", operand->size() - kMostElementsShown));
    }
    lines.push_back(fmt::format("{} = [{}]", name, fmt::join(elements, ", ")));
  }
  return lines;
}

Json symptom_to_json(const Symptom& symptom) {
  return {{"cause", symptom.cause},
          {"wrong", symptom.wrong},
          {"relative_error", real_to_json(symptom.relative_error)},
          {"non_finite", symptom.non_finite},
          {"absolute_error", real_to_json(symptom.absolute_error)},
          {"ratio", real_to_json(symptom.ratio)},
          {"at_edge", symptom.at_edge}};
}

/// `illustrated` counts the failures so far that have their inputs and a snippet.
Json failure_to_json(const Run& run, const Failure& failure, std::size_t& illustrated) {
  Json json = {
      {"status", name_of(failure.status)},
      {"cause", failure.cause},
      {"message", led_by_damage(failure.message, failure.symptoms)},
      {"count", failure.count},
      {"severity", name_of(failure.status > Status::fail ? Severity::crash : failure.severity)}};
  if (!failure.inherited.empty()) {
    json["inherited"] = failure.inherited;
  }
  for (const Symptom& symptom : failure.symptoms) {
    json["symptoms"].push_back(symptom_to_json(symptom));
  }
  if (failure.test) {
    json["arguments"] = describe_arguments(*failure.test);
    if (illustrated < kMostFailuresIllustrated) {
      ++illustrated;
      json["inputs"] = describe_inputs(*failure.test);
      json["snippet"] = run.snippet(*failure.test, failure.message);
    }
    const std::string file = failure_file(*failure.test, failure.law);
    json["case_file"] = file;
    json["replay"] = "assay replay " + run.replay_flags + file;
    for (const Regime regime : regimes_of(*failure.test)) {
      json["regimes"].push_back(name_of(regime));
    }
  }
  return json;
}

/// As a failure, but without what would need a case file or tell of other cases.
Json example_to_json(const Run& run, const KnownExample& example, std::size_t& illustrated) {
  Json json = failure_to_json(run, example.shown, illustrated);
  for (const char* key : {"count", "case_file", "replay"}) {
    json.erase(key);
  }
  return json;
}

Json result_to_json(const Pass& pass, const ResultKey& key, const Result& result,
                    std::size_t& illustrated) {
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
  if (result.unfinished) {
    json["unfinished"] = true;
  }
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
    json["failures"].push_back(failure_to_json(run, failure, illustrated));
  }
  return json;
}

}  // namespace

Json results_document(const Json& environment, const std::vector<Pass>& passes) {
  Json document = {
      {"format", kResultsFormat}, {"environment", environment}, {"results", Json::array()}};
  std::size_t illustrated = 0;
  std::size_t examples_illustrated = 0;
  for (const Pass& pass : passes) {
    const std::set<const KnownExample*> examples = best_examples(pass.results);
    for (const auto& [key, result] : pass.results) {
      document["results"].push_back(result_to_json(pass, key, result, illustrated));
      for (const auto& [id, example] : result.known_examples) {
        if (examples.contains(&example)) {
          document["results"].back()["known_examples"][id] =
              example_to_json(pass.run, example, examples_illustrated);
        }
      }
    }
  }
  return document;
}

}  // namespace assay::reports
