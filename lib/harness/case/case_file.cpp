#include "harness/case/case_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/case/output_names.hpp"
#include "harness/case/tensor_files.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

constexpr int kCaseFormat = 1;

/// The names that `want` may use, without the index of a list entry.
std::vector<std::string> output_stems(const Case& test) {
  const Signature& op = test.signature();
  std::vector<std::string> stems;
  if (!op.results.empty()) {
    stems.emplace_back("result");
  }
  for (const Param& result : op.results) {
    stems.emplace_back(result.name);
  }
  for (const Param& param : op.params) {
    if (param.modified || param.out) {
      stems.emplace_back(param.name);
    }
    if (param.grad_modified || (param.differentiable && !test.upstream.empty())) {
      stems.push_back(fmt::format("grad.{}", param.name));
    }
  }
  stems.erase(std::ranges::unique(stems).begin(), stems.end());
  return stems;
}

/// Several results have names of their own, but `result` and `result[1]` are understood too.
std::string canonical_output_name(const Signature& op, const std::string& name) {
  for (std::size_t index = 0; op.results.size() > 1 && index < op.results.size(); ++index) {
    if (name == entry_name("result", index) || name == "result") {
      return std::string(op.results[index].name);
    }
  }
  return name;
}

Array wanted_values(const Field& field) {
  if (field.json().is_object()) {
    field.fail_expecting("just the list of values, without dtype and shape,");
  }
  const std::vector<Field> numbers = flatten_numbers(field);
  const auto is_integer = [](const Field& number) { return number.json().is_number_integer(); };
  const bool exact = std::ranges::all_of(numbers, is_integer);
  Array values = Array::zeros(exact ? DType::i64 : DType::f64, {std::ssize(numbers)});
  for (std::int64_t index = 0; index < values.size(); ++index) {
    if (exact) {
      values.set_integer(index, numbers[index].integer());
    } else {
      values.set(index, numbers[index].real());
    }
  }
  return values;
}

double tolerance(const Field& field, std::string_view key) {
  const auto value = field.find(key);
  if (value && (!std::isfinite(value->real()) || value->real() < 0)) {
    value->fail_expecting("a finite number that is not negative");
  }
  return value ? value->real() : 0;
}

TypedWant want_from_json(const Field& field, const Case& test) {
  TypedWant want{.rtol = tolerance(field, "rtol"), .atol = tolerance(field, "atol")};
  const Field outputs = field["want"];
  const std::vector<std::string> stems = output_stems(test);
  if (!outputs.json().is_object()) {
    outputs.fail_expecting(fmt::format(R"(values by output name, as in {{"{}": [1, 2]}},)",
                                       stems.empty() ? "result" : stems.front()));
  }
  for (const std::string& name : outputs.keys()) {
    if (std::ranges::find(stems, stem(name)) == stems.end()) {
      outputs[name].fail(fmt::format(
          "is no output of this case, which has {}{}", fmt::join(stems, ", "),
          name.starts_with("grad.") && test.upstream.empty() ? "; gradients need `upstream`" : ""));
    }
    want.values[canonical_output_name(test.signature(), name)] = wanted_values(outputs[name]);
  }
  if (want.values.empty()) {
    outputs.fail("names no output; leave it out to ask the reference");
  }
  return want;
}

}  // namespace

TypedCase typed_case_from_json(const Field& field) {
  field.allow_only({"format", "about", "op", "args", "upstream", "then", "joins", "threads", "seed",
                    "copies", "want", "rtol", "atol", "check"});
  TypedCase typed{case_from_json(field)};
  if (const auto about = field.find("about")) {
    typed.about = about->text();
  }
  if (const auto check = field.find("check")) {
    typed.check = check->text();
  }
  if (field.find("want") && !typed.check.empty()) {
    field["want"].fail("cannot go with `check`: a law does not compare with given values");
  }
  if (field.find("want")) {
    typed.want = want_from_json(field, typed.test);
  } else if (field.find("rtol") || field.find("atol")) {
    field.fail("a tolerance goes with `want`; the reference sets its own bounds");
  }
  return typed;
}

void for_each_case(const Path& path, const std::function<void(const CaseEntry&)>& visit) {
  read_json_file(path, [&](const Field& document) {
    document.require_format(kCaseFormat);
    const auto list = document.find("cases");
    if (list) {
      document.allow_only({"format", "about", "fault", "cases"});
    }
    for (const Field& item : list ? list->items() : std::vector{document}) {
      visit(
          {std::make_shared<const Json>(with_tensor_files(item, path.parent_path())), item.path()});
    }
  });
}

TypedCase CaseEntry::read() const { return typed_case_from_json(Field(*json, place)); }

std::vector<TypedCase> read_case_file(const Path& path) {
  std::vector<TypedCase> cases;
  for_each_case(path, [&](const CaseEntry& entry) { cases.push_back(entry.read()); });
  return cases;
}

std::string case_file_text(const Case& test, const std::string& about, const std::string& check) {
  Json document = case_to_json(test, Encoding::text);
  document["format"] = kCaseFormat;
  document["about"] = about;
  if (!check.empty()) {
    document["check"] = check;
  }
  return format_json(document);
}

}  // namespace assay::harness
