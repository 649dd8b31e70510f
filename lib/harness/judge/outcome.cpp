#include "harness/judge/outcome.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/tensor/array_json.hpp"

namespace assay::harness {
namespace {

constexpr std::string_view kGradientPrefix = "grad.";
constexpr std::string_view kSecondPrefix = "second.";

}  // namespace

const Array* Outcome::find(std::string_view name) const {
  const auto found = std::ranges::find(outputs, name, &Output::name);
  return found == outputs.end() ? nullptr : &found->values;
}

std::string gradient_name(std::string_view argument) {
  return std::string(kGradientPrefix).append(argument);
}

std::string second_derivative_name(std::string_view argument) {
  return std::string(kSecondPrefix).append(argument);
}

Direction direction_of_output(const Case& test, std::string_view output_name) {
  if (output_name.starts_with(kSecondPrefix)) {
    return Direction::second;
  }
  const bool is_gradient = output_name.starts_with(kGradientPrefix) && !test.upstream.empty();
  return is_gradient ? Direction::backward : Direction::forward;
}

Outcome outcome_from_json(const Field& field) {
  Outcome outcome;
  if (field.find("outputs") || !field.find("problem")) {
    for (const Field& output : field["outputs"].items()) {
      outcome.outputs.push_back({output["name"].text(), array_from_json(output)});
    }
  }
  if (const auto problem = field.find("problem")) {
    const bool unsupported = problem->json().value("unsupported", false);
    const bool in_backward = problem->json().value("in_backward", false);
    outcome.problem = {unsupported ? Status::unsupported : Status::fail,
                       in_backward ? Direction::backward : Direction::forward,
                       (*problem)["message"].text()};
    if (problem->json().value("in_second", false)) {
      outcome.problem->direction = Direction::second;
    }
    if (problem->json().value("skipped", false)) {
      outcome.problem->status = Status::skip;
    }
  }
  if (const auto damage = field.find("damage")) {
    outcome.damage = damage->texts();
  }
  if (const auto transfers = field.find("transfers")) {
    outcome.transfers.emplace();
    for (const Field& item : transfers->items()) {
      outcome.transfers->push_back({item["phase"].text(), item["kind"].text(),
                                    item["source"].text(), item["count"].integer()});
    }
  }
  if (const auto misplaced = field.find("misplaced")) {
    outcome.misplaced = misplaced->texts();
  }
  outcome.device_lost = field.json().value("device_lost", false);
  return outcome;
}

Json outcome_to_json(const Outcome& outcome) {
  Json json;
  Json& outputs = json["outputs"] = Json::array();
  for (const Output& output : outcome.outputs) {
    outputs.emplace_back(array_to_json(output.values, Encoding::binary))["name"] = output.name;
  }
  if (outcome.problem) {
    json["problem"] = {{"unsupported", outcome.problem->status == Status::unsupported},
                       {"skipped", outcome.problem->status == Status::skip},
                       {"in_backward", outcome.problem->direction == Direction::backward},
                       {"in_second", outcome.problem->direction == Direction::second},
                       {"message", outcome.problem->message}};
  }
  if (!outcome.damage.empty()) {
    json["damage"] = outcome.damage;
  }
  if (outcome.transfers) {
    Json& transfers = json["transfers"] = Json::array();
    for (const auto& [phase, kind, source, count] : *outcome.transfers) {
      transfers.push_back({{"phase", phase}, {"kind", kind}, {"source", source}, {"count", count}});
    }
  }
  if (!outcome.misplaced.empty()) {
    json["misplaced"] = outcome.misplaced;
  }
  if (outcome.device_lost) {
    json["device_lost"] = true;
  }
  return json;
}

}  // namespace assay::harness
