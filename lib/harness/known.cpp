#include "harness/known.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/case_json.hpp"
#include "harness/result.hpp"

namespace assay::harness {
namespace {

template <class Item, class Wanted>
bool empty_or_holds(const std::vector<Item>& list, const Wanted& wanted) {
  return list.empty() || std::ranges::find(list, wanted) != list.end();
}

std::vector<Field> optional_items(const Field& field, std::string_view key) {
  const auto list = field.find(key);
  return list ? list->items() : std::vector<Field>();
}

std::vector<std::string> choices(const Field& field, std::string_view key,
                                 std::initializer_list<std::string_view> allowed) {
  std::vector<std::string> chosen;
  for (const Field& item : optional_items(field, key)) {
    if (std::ranges::find(allowed, item.text()) == allowed.end()) {
      item.fail_expecting(fmt::format("one of {}", fmt::join(allowed, ", ")));
    }
    chosen.push_back(item.text());
  }
  return chosen;
}

std::vector<double> reals_of(const std::vector<Field>& items) {
  std::vector<double> reals;
  reals.reserve(items.size());
  for (const Field& item : items) {
    reals.push_back(item.real());
  }
  return reals;
}

std::optional<Trigger::Limit> limit_from_json(const std::optional<Field>& field) {
  if (!field) {
    return std::nullopt;
  }
  if (!field->json().is_object()) {
    return Trigger::Limit{field->real(), field->real()};
  }
  field->allow_only({"f64", "other"});
  return Trigger::Limit{(*field)["f64"].real(), (*field)["other"].real()};
}

bool has_scalar_among(const Case& test, const std::string& name,
                      const std::vector<double>& listed) {
  const auto found = test.args.find(name);
  if (found == test.args.end()) {
    return false;
  }
  if (const auto* integer = std::get_if<std::int64_t>(&found->second)) {
    return empty_or_holds(listed, static_cast<double>(*integer));
  }
  const auto* real = std::get_if<double>(&found->second);
  return real != nullptr && empty_or_holds(listed, *real);
}

TypedCase pinned_from_json(const Field& field, const KnownFinding& finding) {
  TypedCase pinned = typed_case_from_json(field);
  const std::string check = finding.checks.empty() ? "" : finding.checks.front();
  if (!finding.covers(pinned.test, Direction::forward, check) &&
      !finding.covers(pinned.test, pinned.test.direction(), check)) {
    field.fail("is outside the finding's own ops, dtypes, directions, regimes, values or args");
  }
  return pinned;
}

KnownFinding finding_from_json(const Field& field) {
  field.allow_only({"id", "reason", "ops", "checks", "dtypes", "devices", "directions", "regimes",
                    "magnitude", "tiny", "holds", "args", "libtorch", "case"});
  KnownFinding finding{.id = field["id"].text(),
                       .reason = field["reason"].text(),
                       .devices = choices(field, "devices", {"cpu", "cuda", "sim"}),
                       .directions = choices(field, "directions", {"forward", "backward"})};
  for (const Field& check : optional_items(field, "checks")) {
    finding.checks.push_back(check.text());
  }
  for (const Field& op : field["ops"].items()) {
    finding.ops.push_back(finding.checks.empty() ? std::string(op_from_json(op).name) : op.text());
  }
  if (finding.ops.empty()) {
    field["ops"].fail("is empty, which would excuse every op");
  }
  for (const Field& dtype : optional_items(field, "dtypes")) {
    finding.dtypes.push_back(dtype_from_json(dtype));
  }
  for (const Field& name : optional_items(field, "regimes")) {
    const std::optional<Regime> regime = regime_named(name.text());
    if (!regime) {
      name.fail_expecting("the name of a regime");
    }
    finding.regimes.push_back(*regime);
  }
  finding.trigger = {.magnitude = limit_from_json(field.find("magnitude")),
                     .tiny = limit_from_json(field.find("tiny")),
                     .holds = reals_of(optional_items(field, "holds"))};
  if (const auto args = field.find("args")) {
    for (const std::string& name : args->keys()) {
      finding.args[name] = reals_of((*args)[name].items());
    }
  }
  for (const Field& version : optional_items(field, "libtorch")) {
    finding.libtorch.push_back(version.text());
  }
  if (const auto pinned = field.find("case")) {
    finding.pinned = pinned_from_json(*pinned, finding);
  }
  return finding;
}

}  // namespace

bool Trigger::is_met_by(const Case& test) const {
  const auto range = test.dtype() == DType::f64 ? &Limit::f64 : &Limit::other;
  const auto sets_off = [&](double value) {
    const double size = std::abs(value);
    const auto is_value = [&](double held) {
      return held == value || (std::isnan(held) && std::isnan(value));
    };
    return (magnitude && std::isfinite(size) && size >= (*magnitude).*range) ||
           (tiny && size > 0 && size <= (*tiny).*range) || std::ranges::any_of(holds, is_value);
  };
  return std::ranges::any_of(operands_of(test), [&](const Named<const Operand>& input) {
    return std::ranges::any_of(input.operand->reals(), sets_off);
  });
}

bool KnownFinding::covers(const Case& test, Direction direction, std::string_view check) const {
  const auto has_argument = [&](const auto& entry) {
    return has_scalar_among(test, entry.first, entry.second);
  };
  if (!empty_or_holds(ops, test.op) || !empty_or_holds(checks, check) ||
      !empty_or_holds(dtypes, test.dtype()) || !empty_or_holds(directions, name_of(direction)) ||
      !std::ranges::all_of(args, has_argument) ||
      (trigger.is_given() && !trigger.is_met_by(test))) {
    return false;
  }
  const std::vector<Regime> present = regimes_of(test);
  return std::ranges::all_of(regimes,
                             [&](Regime regime) { return empty_or_holds(present, regime); });
}

bool KnownFinding::covers(const ResultKey& key) const {
  const bool asks_of_case = !regimes.empty() || trigger.is_given() || !args.empty();
  return !asks_of_case && std::ranges::count(checks, key.check) > 0 &&
         empty_or_holds(ops, key.op) && empty_or_holds(dtypes, key.dtype) &&
         empty_or_holds(directions, name_of(key.direction));
}

bool KnownFinding::applies_to(DeviceType device, const std::string& libtorch_version) const {
  const auto is_release = [&](const std::string& release) {
    return (libtorch_version + '.').starts_with(release + '.');
  };
  return empty_or_holds(devices, name_of(device)) &&
         (libtorch.empty() || libtorch_version == "unknown" ||
          std::ranges::any_of(libtorch, is_release));
}

std::vector<KnownFinding> read_known_findings(const Path& path) {
  std::vector<KnownFinding> findings;
  for (const Path& file : files_in(path, ".json")) {
    read_json_file(file, [&](const Field& document) {
      document.require_format(kKnownFormat);
      document.allow_only({"format", "findings"});
      for (const Field& item : document["findings"].items()) {
        findings.push_back(finding_from_json(item));
      }
    });
  }
  return findings;
}

const KnownFinding* find_covering(const std::vector<KnownFinding>& findings, const Case& test,
                                  Direction direction, std::string_view check) {
  const auto found = std::ranges::find_if(findings, [&](const KnownFinding& finding) {
    return finding.covers(test, direction, check);
  });
  return found == findings.end() ? nullptr : &*found;
}

const KnownFinding* find_covering(const std::vector<KnownFinding>& findings, const ResultKey& key) {
  const auto found = std::ranges::find_if(
      findings, [&](const KnownFinding& finding) { return finding.covers(key); });
  return found == findings.end() ? nullptr : &*found;
}

}  // namespace assay::harness
