#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/case/reach.hpp"
#include "harness/case/regime.hpp"
#include "harness/judge/severity.hpp"
#include "harness/judge/verdict.hpp"

namespace assay::harness {

/// What a result is about.
struct ResultKey {
  std::string suite;
  std::string family;
  std::string op;
  /// Which of the suite's checks: "values", "differential", a law's name.
  std::string check;
  DType dtype;
  Direction direction;

  auto operator<=>(const ResultKey&) const = default;
};

/// The failures of one result that have one cause, shown by the first of them.
struct Failure {
  Status status;
  std::string cause;
  std::string message;
  /// Empty where no single case shows it.
  std::optional<Case> test;
  /// The law that the case broke. Empty if it was judged by its values, as a plain replay does.
  std::string law;
  std::int64_t count = 1;
  Severity severity = Severity::wrong;
  /// The id of the recorded fault of libtorch that it matches, if any.
  std::string inherited;
  std::vector<Symptom> symptoms;
};

/// What shows a known finding best: the smallest of the gravest cases that met it.
struct KnownExample {
  /// Its status is `known`, or `skip` for a known crash, whose inputs are not run. Of a large case,
  /// it has only the message.
  Failure shown;
  /// The finding's pinned case stands in for a large one.
  bool is_pinned = false;
  /// Of the case that met it.
  std::int64_t elements = 0;
};

struct Result {
  Status status = Status::skip;
  /// Comparisons really made.
  std::int64_t cases = 0;
  /// Those of them that failed as a known finding says.
  std::int64_t known_cases = 0;
  /// Cases that were skipped, or that the subject does not support.
  std::int64_t not_run = 0;
  /// Generated cases that the reference called invalid.
  std::int64_t rejected = 0;
  std::int64_t elements = 0;
  std::int64_t unjudged = 0;
  double worst_ratio = 0;
  /// Host transfers and waits, allowed or not. Empty: not observed.
  std::optional<std::int64_t> transfers;
  /// Why cases were not run.
  std::string reason;
  /// The run ended before the check did, so this result cannot be compared with another run's.
  bool unfinished = false;

  struct RegimeCount {
    std::int64_t cases = 0;
    std::int64_t rejected = 0;
    std::int64_t elements = 0;
    std::int64_t unjudged = 0;

    void operator+=(const RegimeCount& other) {
      cases += other.cases;
      rejected += other.rejected;
      elements += other.elements;
      unjudged += other.unjudged;
    }
  };
  std::map<Regime, RegimeCount> regimes;
  /// The ids of the known findings that were met.
  std::set<std::string> known;
  /// The largest value seen of each named measurement, such as "ulp".
  std::map<std::string, double> measured;
  /// Named curves, such as a training run's loss at each step.
  std::map<std::string, std::vector<double>> series;
  std::vector<std::string> notes;
  std::vector<Failure> failures;
  Reach reach;
  /// By the finding's id.
  std::map<std::string, KnownExample> known_examples;
};

using Results = std::map<ResultKey, Result>;

/// The results of a run, which several threads add to.
class Ledger {
 public:
  /// Lets `change` work on one result, alone.
  template <class Change>
  auto update(const ResultKey& key, Change change) {
    const std::scoped_lock lock(mutex_);
    return change(results_[key]);
  }

  /// A copy, which may be taken while checks are running.
  [[nodiscard]] Results snapshot() {
    const std::scoped_lock lock(mutex_);
    return results_;
  }

  /// Not while checks are running.
  [[nodiscard]] const Results& results() const { return results_; }

 private:
  std::mutex mutex_;
  Results results_;
};

}  // namespace assay::harness
