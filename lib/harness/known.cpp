#include "harness/known.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/case_json.hpp"

namespace assay::harness {
namespace {

constexpr int kKnownFormat = 1;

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

double largest_input(const Case& test) {
  double largest = 0;
  for (const auto& input : operands_of(test)) {
    for (const double value : input.operand->reals()) {
      largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    }
  }
  return largest;
}

KnownFinding finding_from_json(const Field& field) {
  field.allow_only({"id", "reason", "ops", "dtypes", "devices", "directions", "regimes",
                    "magnitude", "libtorch", "case"});
  KnownFinding finding{.id = field["id"].text(),
                       .reason = field["reason"].text(),
                       .devices = choices(field, "devices", {"cpu", "cuda", "sim"}),
                       .directions = choices(field, "directions", {"forward", "backward"}),
                       .pinned = typed_case_from_json(field["case"])};
  for (const Field& op : field["ops"].items()) {
    finding.ops.emplace_back(op_from_json(op).name);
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
  if (const auto magnitude = field.find("magnitude")) {
    finding.magnitude = magnitude->real();
  }
  for (const Field& version : optional_items(field, "libtorch")) {
    finding.libtorch.push_back(version.text());
  }
  const Case& pinned = finding.pinned.test;
  if (!finding.covers(pinned, Direction::forward) && !finding.covers(pinned, pinned.direction())) {
    field["case"].fail(
        "is outside the finding's own ops, dtypes, directions, regimes or magnitude");
  }
  if (!finding.pinned.want) {
    field["case"].fail("needs `want`, so that it can be replayed without the reference");
  }
  return finding;
}

}  // namespace

bool KnownFinding::covers(const Case& test, Direction direction) const {
  if (!empty_or_holds(ops, test.op) || !empty_or_holds(dtypes, test.dtype()) ||
      !empty_or_holds(directions, name_of(direction)) || largest_input(test) < magnitude) {
    return false;
  }
  const std::vector<Regime> present = regimes_of(test);
  return std::ranges::all_of(regimes,
                             [&](Regime regime) { return empty_or_holds(present, regime); });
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
                                  Direction direction) {
  const auto found = std::ranges::find_if(
      findings, [&](const KnownFinding& finding) { return finding.covers(test, direction); });
  return found == findings.end() ? nullptr : &*found;
}

}  // namespace assay::harness
