#include "harness/judge/answer_json.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/support/mapped.hpp"
#include "harness/tensor/array_json.hpp"

namespace assay::harness {
namespace {

// In the order of Rule::Name.
constexpr std::array<std::string_view, 5> kRuleNames = {
    "tied_indices", "any_order", "unordered_indices", "inverse_of", "one_of"};

Rule rule_from_json(const Field& field) {
  const auto* name = std::ranges::find(kRuleNames, field["name"].text());
  if (name == kRuleNames.end()) {
    field["name"].fail_expecting("the name of a validity rule");
  }
  Rule rule{static_cast<Rule::Name>(name - kRuleNames.begin())};
  if (const auto input = field.find("input")) {
    rule.input = input->text();
  }
  if (const auto dim = field.find("dim")) {
    rule.dim = dim->integer();
  }
  return rule;
}

std::vector<std::int64_t> sample_from_json(const Field& field, std::int64_t size) {
  std::vector<std::int64_t> sample;
  for (const Field& item : field.items()) {
    sample.push_back(item.integer());
    if (sample.back() < 0 || sample.back() >= size) {
      item.fail("lies outside the shape");
    }
  }
  return sample;
}

Expected output_from_json(const Field& field) {
  Expected output{field["name"].text(), dtype_from_json(field["dtype"]),
                  shape_from_json(field["shape"]), array_from_json(field["want"])};
  if (const auto bound = field.find("bound")) {
    output.bound = array_from_json(*bound);
  }
  if (const auto spread = field.find("spread")) {
    output.spread = array_from_json(*spread);
  }
  if (const auto rule = field.find("rule")) {
    output.rule = rule_from_json(*rule);
  }
  output.signed_zeros = field.json().value("signed_zeros", false);

  std::int64_t size = element_count(output.shape);
  if (const auto sample = field.find("sample")) {
    if (output.rule) {
      sample->fail("cannot go with a rule");
    }
    output.sample = sample_from_json(*sample, size);
    size = output.sample.empty() ? size : std::ssize(output.sample);
  }
  const bool has_candidates = output.rule && output.rule->name == Rule::Name::one_of;
  if (has_candidates ? output.want.size() < size : output.want.size() != size) {
    field["want"].fail("does not fit the shape");
  }
  if (output.bound && output.bound->size() != size) {
    field["bound"].fail("does not fit the shape");
  }
  if (output.spread && (!output.bound || output.spread->size() != size)) {
    field["spread"].fail("does not fit the bound");
  }
  return output;
}

Json flat_to_json(const Array& array) {
  Json json = array_to_json(array, Encoding::binary);
  json.erase("shape");
  return json;
}

}  // namespace

std::vector<Expected> expected_from_json(const Field& field) {
  return mapped(field.items(), output_from_json);
}

Json expected_to_json(const std::vector<Expected>& outputs) {
  Json list = Json::array();
  for (const Expected& output : outputs) {
    Json& json = list.emplace_back();
    json["name"] = output.name;
    json["dtype"] = name_of(output.dtype);
    json["shape"] = output.shape;
    json["want"] = flat_to_json(output.want);
    if (output.bound) {
      json["bound"] = flat_to_json(*output.bound);
    }
    if (output.spread) {
      json["spread"] = flat_to_json(*output.spread);
    }
    if (!output.sample.empty()) {
      json["sample"] = output.sample;
    }
    if (output.signed_zeros) {
      json["signed_zeros"] = true;
    }
    if (output.rule) {
      json["rule"] = {{"name", kRuleNames.at(static_cast<std::size_t>(output.rule->name))},
                      {"input", output.rule->input},
                      {"dim", output.rule->dim}};
    }
  }
  return list;
}

}  // namespace assay::harness
