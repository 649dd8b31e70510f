#include "harness/run/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/judge/grading.hpp"
#include "harness/judge/residency.hpp"
#include "harness/judge/symptom.hpp"
#include "harness/judge/ulp_error.hpp"
#include "harness/run/coverage.hpp"
#include "harness/run/fault_models.hpp"
#include "harness/run/known_examples.hpp"
#include "harness/support/hash.hpp"

namespace assay::harness {
namespace {

void count_comparison(Result& result, const Verdict& verdict, const std::vector<Regime>& regimes) {
  ++result.cases;
  result.elements += verdict.elements;
  result.unjudged += verdict.unjudged;
  result.worst_ratio = std::max(result.worst_ratio, verdict.worst_ratio);
  if (verdict.transfers) {
    result.transfers = result.transfers.value_or(0) + *verdict.transfers;
  }
  for (const Regime regime : regimes) {
    result.regimes[regime] +=
        {.cases = 1, .elements = verdict.elements, .unjudged = verdict.unjudged};
  }
}

Match match_in(const std::vector<KnownFinding>& findings, const ResultKey& key,
               const Verdict& verdict, const Case* test) {
  return test == nullptr ? match(findings, verdict, key)
                         : match(findings, verdict, *test, key.check);
}

/// Without its case, which is copied only if the failure is kept.
Failure failure_of(const Settings& settings, const ResultKey& key, const Verdict& verdict,
                   const Case* test) {
  Failure failure{.status = verdict.status,
                  .cause = verdict.cause,
                  .message = verdict.message,
                  .severity = severity_of(verdict, test)};
  if (const KnownFinding* fault = match_in(settings.inherited, key, verdict, test).whole()) {
    failure.inherited = fault->id;
  }
  for (const Symptom& symptom : symptoms_of(verdict)) {
    merge_symptom(failure.symptoms, symptom);
  }
  return failure;
}

bool are_alike(const Failure& one, const Failure& other) {
  return one.cause == other.cause && one.inherited == other.inherited;
}

/// Says why a failure that is close to a known one is not excused.
std::string remark_on(const Match& known, const std::vector<KnownFinding>& findings,
                      const ResultKey& key, const Verdict& verdict, const Case* test) {
  const Symptom& symptom = known.uncovered.front();
  std::string remark;
  if (!known.findings.empty()) {
    remark = fmt::format("\nThe known finding {} covers only a part of this, and not the {}",
                         known.findings.front()->id, symptom.cause);
    remark += symptom.message == verdict.message ? "" : ": " + symptom.message;
  }
  const auto too_narrow = std::ranges::find_if(findings, [&](const KnownFinding& finding) {
    return (test == nullptr ? finding.covers(key)
                            : finding.covers(*test, key.direction, key.check)) &&
           finding.covers_cause(symptom.cause);
  });
  if (too_narrow != findings.end() && is_measured(symptom)) {
    remark += fmt::format(
        "\nThis is beyond the known finding {}: error {:.2g}, absolute_error {:.2g}, "
        "wrong_elements {}",
        too_narrow->id, symptom.relative_error, symptom.absolute_error, symptom.wrong);
  }
  return remark;
}

/// The failure as it is kept, if it is the first of its kind or graver than those before it.
std::optional<Failure> add_failure(Result& result, Failure failure, const Case* test) {
  auto same = std::ranges::find_if(
      result.failures, [&](const Failure& earlier) { return are_alike(earlier, failure); });
  if (same == result.failures.end()) {
    same = result.failures.insert(same, std::move(failure));
  } else {
    ++same->count;
    for (const Symptom& symptom : failure.symptoms) {
      merge_symptom(same->symptoms, symptom);
    }
    if (failure.severity <= same->severity) {
      return std::nullopt;
    }
    same->severity = failure.severity;
    same->message = std::move(failure.message);
  }
  same->test = test == nullptr ? std::nullopt : std::optional(*test);
  return *same;
}

}  // namespace

ResultKey Check::key(DType dtype, Direction direction) const {
  return {suite, std::string(topic.family), std::string(topic.name), name, dtype, direction};
}

bool Session::wants(DType dtype) const {
  const std::vector<DType>& dtypes = settings().dtypes;
  return dtypes.empty() || std::ranges::find(dtypes, dtype) != dtypes.end();
}

std::uint64_t Session::seed_for(std::string_view label) const {
  return stable_hash(
      fmt::format("{} {} {} {}", settings().seed, check_->name, check_->topic.name, label));
}

const KnownFinding* Session::explanation(const Case& test, const Verdict& verdict) const {
  if (!is_excusable(verdict)) {
    return nullptr;
  }
  return match(settings().known, verdict, test, check_->name).whole();
}

void Session::examine(const Case& test, const Outcome& outcome, Verdicts& verdicts) const {
  mark_models({settings().known, settings().inherited}, reference(), test, outcome, verdicts);
}

bool Session::has_failed_so(DType dtype, const Verdict& verdict) const {
  return context_->ledger->update(check_->key(dtype, verdict.direction), [&](const Result& result) {
    return std::ranges::count(result.failures, verdict.cause, &Failure::cause) > 0;
  });
}

bool Session::has_failed_so(const Case& test, const Verdict& verdict) const {
  const ResultKey key = check_->key(test.dtype(), verdict.direction);
  const Failure failure = failure_of(settings(), key, verdict, &test);
  return context_->ledger->update(key, [&](const Result& result) {
    return std::ranges::any_of(result.failures, [&](const Failure& earlier) {
      return are_alike(earlier, failure) && earlier.severity >= failure.severity;
    });
  });
}

void Session::record(const Case& test, const Verdict& verdict) {
  add(test.dtype(), verdict, &test, regimes_of(test));
}

void Session::record(const Case& test, const Verdicts& verdicts) {
  const std::vector<Regime> regimes = regimes_of(test);
  for (const Verdict& verdict : verdicts) {
    add(test.dtype(), verdict, &test, regimes);
  }
}

void Session::record(DType dtype, const Verdict& verdict) { add(dtype, verdict, nullptr, {}); }

void Session::record_rejection(const Case& test, Direction direction, const std::string& reason) {
  const std::vector<Regime> regimes = regimes_of(test);
  context_->ledger->update(check_->key(test.dtype(), direction), [&](Result& result) {
    ++result.rejected;
    if (result.not_run == 0) {
      result.reason = "the reference rejected a case: " + reason;
    }
    for (const Regime regime : regimes) {
      ++result.regimes[regime].rejected;
    }
  });
}

void Session::record_measurement(DType dtype, Direction direction, const std::string& name,
                                 double value) {
  context_->ledger->update(check_->key(dtype, direction), [&](Result& result) {
    result.measured[name] = std::max(result.measured[name], value);
  });
}

void Session::record_series(DType dtype, Direction direction, const std::string& name,
                            std::vector<double> values) {
  context_->ledger->update(check_->key(dtype, direction),
                           [&](Result& result) { result.series[name] = std::move(values); });
}

void Session::record_note(DType dtype, Direction direction, std::string note) {
  context_->ledger->update(check_->key(dtype, direction),
                           [&](Result& result) { result.notes.push_back(std::move(note)); });
}

void Session::add(DType dtype, const Verdict& verdict, const Case* test,
                  const std::vector<Regime>& regimes) {
  if (verdict.status == Status::unsupported && settings().complete_subject &&
      tells_of_missing_kernel(verdict.message)) {
    add(dtype, {verdict.direction, Status::fail, "unsupported", verdict.message}, test, regimes);
    return;
  }
  const ResultKey result_key = check_->key(dtype, verdict.direction);
  const Match known =
      is_failure(verdict.status) ? match_in(settings().known, result_key, verdict, test) : Match();
  const Status status =
      known.whole() != nullptr && is_excusable(verdict) ? Status::known : verdict.status;
  const Occasion occasion{test, check_->is_law ? check_->name : ""};
  std::optional<Failure> failure;
  if (is_failure(status)) {
    failure = failure_of(settings(), result_key, verdict, test);
    failure->law = occasion.law;
    if (is_excusable(verdict)) {
      failure->message += remark_on(known, settings().known, result_key, verdict, test);
    }
  }
  if (context_->on_verdict && was_run(status)) {
    context_->on_verdict({&result_key, check_, &verdict, test, known.uncovered});
  }

  const bool counts_in_ulp =
      verdict.ulp && test != nullptr && !check_->is_law && has_ordinary_values(*test, regimes);
  std::optional<Failure> new_failure;
  context_->ledger->update(result_key, [&](Result& result) {
    result.status = std::max(result.status, status);
    if (test != nullptr) {
      result.reach.add(*test, verdict);
    }
    if (!was_run(status)) {
      ++result.not_run;
      result.reason = verdict.message;
      // A call that the subject does not offer cannot crash it.
      if (status == Status::skip && test != nullptr && !settings().subject.lack_for(*test)) {
        note_known_crash(result, settings().known, verdict, occasion);
      }
      return;
    }
    count_comparison(result, verdict, regimes);
    if (counts_in_ulp) {
      double& largest = result.measured["ordinary_ulp"];
      largest = std::max(largest, *verdict.ulp);
    }
    if (failure) {
      new_failure = add_failure(result, std::move(*failure), test);
    } else if (known.whole() != nullptr) {
      for (const KnownFinding* finding : known.findings) {
        result.known.insert(finding->id);
      }
      ++result.known_cases;
      note_known_failure(result, known, verdict, occasion);
    }
  });
  if (new_failure) {
    context_->on_failure(result_key, *new_failure);
  }
}

}  // namespace assay::harness
