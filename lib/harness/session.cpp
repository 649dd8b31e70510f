#include "harness/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/hash.hpp"
#include "harness/residency.hpp"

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

/// The failure, if it is the first of its cause.
std::optional<Failure> add_failure(Result& result, const Verdict& verdict, const Case* test,
                                   const Check& check) {
  const auto same = std::ranges::find(result.failures, verdict.cause, &Failure::cause);
  if (same != result.failures.end()) {
    ++same->count;
    return std::nullopt;
  }
  return result.failures.emplace_back(verdict.status, verdict.cause, verdict.message,
                                      test == nullptr ? std::nullopt : std::optional(*test),
                                      check.is_law ? check.name : "");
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
  return find_covering(settings().known, test, verdict.direction, check_->name);
}

bool Session::has_failed_so(DType dtype, const Verdict& verdict) const {
  return context_->ledger->update(check_->key(dtype, verdict.direction), [&](const Result& result) {
    return std::ranges::count(result.failures, verdict.cause, &Failure::cause) > 0;
  });
}

void Session::record(const Case& test, const Verdict& verdict) {
  add(test.dtype(), verdict, &test);
}

void Session::record(const Case& test, const Verdicts& verdicts) {
  for (const Verdict& verdict : verdicts) {
    record(test, verdict);
  }
}

void Session::record(DType dtype, const Verdict& verdict) { add(dtype, verdict, nullptr); }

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

void Session::add(DType dtype, const Verdict& verdict, const Case* test) {
  if (verdict.status == Status::unsupported && settings().complete_subject) {
    add(dtype, {verdict.direction, Status::fail, "unsupported", verdict.message}, test);
    return;
  }
  const ResultKey result_key = check_->key(dtype, verdict.direction);
  const KnownFinding* known = nullptr;
  if (is_excusable(verdict)) {
    known =
        test != nullptr ? explanation(*test, verdict) : find_covering(settings().known, result_key);
  }
  const Status status = known == nullptr ? verdict.status : Status::known;
  const std::vector<Regime> regimes = test == nullptr ? std::vector<Regime>() : regimes_of(*test);

  std::optional<Failure> new_failure;
  context_->ledger->update(result_key, [&](Result& result) {
    result.status = std::max(result.status, status);
    if (!was_run(status)) {
      ++result.not_run;
      result.reason = verdict.message;
      return;
    }
    count_comparison(result, verdict, regimes);
    if (known != nullptr) {
      result.known.insert(known->id);
      ++result.known_cases;
    } else if (is_failure(status)) {
      new_failure = add_failure(result, verdict, test, *check_);
    }
  });
  if (new_failure) {
    context_->on_failure(result_key, *new_failure);
  }
}

}  // namespace assay::harness
