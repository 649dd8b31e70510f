#include "reports/store/stored_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/judge/grading.hpp"
#include "reports/store/run.hpp"

namespace assay::reports {

Status StoredRun::worst() const {
  Status worst = Status::skip;
  for (const StoredResult& result : results) {
    worst = std::max(worst, result.status);
  }
  return worst;
}

bool StoredRun::fails() const {
  return std::ranges::any_of(results,
                             [&](const StoredResult& result) { return fails_at(result, fail_on); });
}

std::string StoredRun::replay_command(const StoredFailure& failure) const {
  if (failure.case_file.empty() || !failure.replay.ends_with(failure.case_file)) {
    return failure.replay;
  }
  return failure.replay.substr(0, failure.replay.size() - failure.case_file.size()) +
         shell_word(folder / failure.case_file);
}

std::string StoredRun::recorded(std::string_view key) const {
  const auto found = environment.find(key);
  if (found == environment.end() || found->is_null()) {
    return "";
  }
  return found->is_string() ? found->get<std::string>() : found->dump();
}

std::string StoredRun::versions() const {
  const Json known = environment.value("versions", Json());
  const std::string own = recorded("name");
  std::vector<std::string> texts;
  for (const auto& [name, version] : known.items()) {
    if (known.is_object() && version.is_string()) {
      texts.insert(name == own ? texts.begin() : texts.end(),
                   fmt::format("{} {}", name, version.get<std::string>()));
    }
  }
  return fmt::to_string(fmt::join(texts, ", "));
}

std::vector<std::string> StoredRun::remarks() const {
  std::vector<std::string> texts;
  for (const Json& remark : environment.value("remarks", Json())) {
    texts.push_back(remark.is_string() ? remark.get<std::string>() : remark.dump());
  }
  return texts;
}

std::string_view device_type_of(std::string_view device) {
  return device.substr(0, device.find(':'));
}

std::string label_of(const StoredResult& result) {
  std::string label =
      fmt::format("{}  {} {}  {}", result.op, result.dtype, result.direction, result.suite);
  for (const std::string& part : {result.check, result.switches}) {
    label += part.empty() ? "" : ' ' + part;
  }
  return label;
}

std::vector<StoredFailure> failures_in(const StoredResult& result) {
  if (!is_failure(result.status)) {
    return {};
  }
  if (result.failures.empty()) {
    return {{.status = result.status,
             .message = result.reason,
             .severity = severity_of({.status = result.status}, nullptr)}};
  }
  return result.failures;
}

bool fails_at(const StoredResult& result, Severity gate) {
  return std::ranges::any_of(
      failures_in(result), [&](const StoredFailure& failure) { return failure.severity >= gate; });
}

std::string explanation_of(const StoredResult& result) {
  if (!result.failures.empty()) {
    return std::ranges::max_element(result.failures, {}, &StoredFailure::severity)->message;
  }
  if (result.status == Status::known && !result.known.empty()) {
    return fmt::format("known: {}", fmt::join(result.known, ", "));
  }
  return result.reason;
}

std::string describe_failure(const StoredRun& run, const StoredResult& result,
                             const StoredFailure& failure) {
  const std::string head =
      failure_heading(failure.status, result.op, result.dtype, result.device, result.direction);
  std::string message = indented(failure.message);
  for (const std::string& fact : failure.facts) {
    message += indented(fact);
  }
  message += indented(describe_grade(failure.severity, failure.inherited));
  if (failure.case_file.empty()) {
    return fmt::format("{}  {}\n{}{}", head, result.check,
                       failure.arguments.empty() ? "" : indented(failure.arguments), message);
  }
  return fmt::format("{}  {}\n{}{}{}", head, fmt::join(failure.regimes, ", "),
                     indented(failure.arguments), message, indented(run.replay_command(failure)));
}

}  // namespace assay::reports
