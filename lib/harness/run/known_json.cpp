#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/run/known.hpp"
#include "harness/support/append.hpp"

namespace assay::harness {
namespace {

std::vector<Field> optional_items(const Field& field, std::string_view key) {
  const auto list = field.find(key);
  return list ? list->items() : std::vector<Field>();
}

std::vector<std::string> choices(const Field& field, std::string_view key,
                                 std::initializer_list<std::string_view> allowed) {
  std::vector<std::string> chosen;
  for (const Field& item : optional_items(field, key)) {
    if (std::ranges::find(allowed, item.text()) == allowed.end()) {
      item.fail_expecting(
          fmt::format("one of {}", fmt::join(allowed.begin(), allowed.end(), ", ")));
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

std::optional<double> error_from_json(const std::optional<Field>& field) {
  if (field && !(field->real() >= 0)) {
    field->fail_expecting("an error of at least 0");
  }
  return field ? std::optional(field->real()) : std::nullopt;
}

bool flag_from_json(const std::optional<Field>& field) {
  if (field && !field->json().is_boolean()) {
    field->fail_expecting("true or false");
  }
  return field && field->json().get<bool>();
}

ErrorLimits limits_from_json(const Field& field) {
  ErrorLimits limits{.relative_error = error_from_json(field.find("error")),
                     .absolute_error = error_from_json(field.find("absolute_error")),
                     .at_edge = flag_from_json(field.find("at_edge")),
                     .model = {flag_from_json(field.find("stepwise"))}};
  if (const auto formula = field.find("as_if")) {
    limits.model.as_if = formula->text();
  }
  if (const auto wrong = field.find("wrong_elements")) {
    limits.wrong = wrong->integer_in(1, std::numeric_limits<std::int64_t>::max());
  }
  return limits;
}

/// The facts of the finding's ops. Models and other topics have none.
std::vector<std::string> facts_of_ops(const KnownFinding& finding) {
  std::vector<std::string> facts;
  for (const Signature& op : signatures()) {
    if (std::ranges::count(finding.ops, op.name) > 0) {
      std::ranges::move(fact_names(op), std::back_inserter(facts));
    }
  }
  return facts;
}

/// A misspelt name would make a finding that covers nothing.
void read_named_inputs(const Field& field, KnownFinding& finding) {
  const std::vector<std::string> facts = facts_of_ops(finding);
  for (const Field& name : optional_items(field, "operands")) {
    if (std::ranges::count(facts, name.text() + ".magnitude") == 0) {
      name.fail_expecting(R"(a tensor parameter of the finding's ops, or "upstream",)");
    }
    if (!finding.trigger.is_given()) {
      name.fail("needs `magnitude`, `tiny` or `holds`, to say what to look for in it");
    }
    finding.trigger.operands.push_back(name.text());
  }
  for (const Field& item : optional_items(field, "where")) {
    const Condition& condition = finding.where.emplace_back(condition_from_json(item));
    if (facts.empty()) {
      item.fail("needs an op: other topics have no cases");
    }
    if (std::ranges::count(facts, condition.fact) == 0) {
      const std::vector<std::string_view> names(facts.begin(), facts.end());
      item.fail(fmt::format("the finding's ops have no fact '{}'; did you mean '{}'?",
                            condition.fact, nearest_name(condition.fact, names)));
    }
  }
}

std::vector<std::string> releases_from_json(const Field& field, std::string_view key) {
  const std::optional<Field> given = field.find(key);
  std::vector<std::string> releases;
  for (const Field& release : given && given->json().is_string() ? std::vector<Field>{*given}
                                                                 : optional_items(field, key)) {
    if (release.text().find_first_of("0123456789") != 0) {
      release.fail_expecting(R"(a release, such as "2.11",)");
    }
    releases.push_back(release.text());
  }
  return releases;
}

TypedCase pinned_from_json(const Field& field, const KnownFinding& finding) {
  TypedCase pinned = typed_case_from_json(field);
  const std::string check = finding.checks.empty() ? "" : finding.checks.front();
  if (!finding.covers(pinned.test, check)) {
    field.fail(
        "is outside the finding's own ops, dtypes, directions, regimes, values, args or "
        "conditions");
  }
  return pinned;
}

/// `"libtorch": X` is short for that `subject`, `since` X.
void read_subject(const Field& field, KnownFinding& finding) {
  const std::optional<Field> subject = field.find("subject");
  if (subject ? field.find("libtorch") : field.find("since")) {
    field.fail("expected either `subject`, with or without `since`, or `libtorch`");
  }
  finding.since = releases_from_json(field, subject ? "since" : "libtorch");
  if (subject) {
    finding.subject = subject->text();
    // Its devices have names of its own.
    for (const Field& device : optional_items(field, "devices")) {
      finding.devices.push_back(device.text());
    }
  } else {
    finding.subject = finding.since.empty() ? "" : "libtorch";
    finding.devices = choices(field, "devices", {"cpu", "cuda", "sim"});
  }
}

/// What the failures of a recorded fault look like, as findings of its name.
std::vector<KnownFinding> matches_of(const Field& fault, const std::string& id) {
  std::vector<KnownFinding> findings;
  for (const Field& match : optional_items(fault, "matches")) {
    Json named = match.json();
    named.update(
        {{"id", id}, {"reason", fault["title"].text()}, {"subject", fault["subject"].text()}});
    findings.push_back(finding_from_json(Field(named, "fault.matches")));
  }
  return findings;
}

/// An overrun may pass by chance, so a dangerous finding is never seen to be fixed.
void pin(std::vector<KnownFinding>& findings, std::vector<TypedCase> read) {
  std::vector<std::shared_ptr<const TypedCase>> cases;
  cases.reserve(read.size());
  for (TypedCase& typed : read) {
    cases.push_back(std::make_shared<TypedCase>(std::move(typed)));
  }
  for (KnownFinding& finding : findings) {
    const auto covered = std::ranges::find_if(
        cases, [&](const auto& typed) { return finding.covers(typed->test, typed->check); });
    if (covered != cases.end() && !finding.is_dangerous()) {
      finding.pinned = *covered;
    }
  }
}

}  // namespace

KnownFinding finding_from_json(const Field& field) {
  field.allow_only(
      {"id",        "reason", "ops",   "checks",         "dtypes",         "devices", "directions",
       "regimes",   "causes", "error", "absolute_error", "wrong_elements", "at_edge", "stepwise",
       "magnitude", "tiny",   "holds", "operands",       "args",           "where",   "libtorch",
       "subject",   "since",  "case",  "as_if"});
  KnownFinding finding{
      .id = field["id"].text(),
      .reason = field["reason"].text(),
      .directions = choices(field, "directions", {"forward", "backward", "second"}),
      .limits = limits_from_json(field)};
  read_subject(field, finding);
  for (const Field& cause : optional_items(field, "causes")) {
    finding.causes.push_back(cause.text());
  }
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
  read_named_inputs(field, finding);
  if (const auto pinned = field.find("case")) {
    finding.pinned = std::make_shared<TypedCase>(pinned_from_json(*pinned, finding));
  }
  return finding;
}

std::vector<KnownFinding> read_known_findings(const Path& path, bool pins_faults) {
  std::vector<KnownFinding> findings;
  for (const Path& file : files_in(path, ".json")) {
    read_json_file(file, [&](const Field& document) {
      document.require_format(kKnownFormat);
      if (const std::optional<Field> fault = document.find("fault")) {
        std::vector<KnownFinding> matches = matches_of(*fault, file.stem());
        if (pins_faults && !matches.empty() && !document["cases"].items().empty()) {
          pin(matches, read_case_file(file));
        }
        append(findings, std::move(matches));
        return;
      }
      document.allow_only({"format", "findings"});
      for (const Field& item : document["findings"].items()) {
        findings.push_back(finding_from_json(item));
      }
    });
  }
  return findings;
}

}  // namespace assay::harness
