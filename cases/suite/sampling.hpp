#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "harness/run/session.hpp"

namespace assay::cases {

using namespace harness;

/// A probability that is known up to the rounding of a dtype.
struct Chance {
  double value;
  double slack = 0;
};

/// Whether `hits` in `trials` independent trials could be chance. By Chernoff's bound, a sound
/// generator fails this less than once in 10^12 times.
bool is_plausible(std::int64_t hits, std::int64_t trials, Chance chance);

/// What one seeded call of a random op gave, and the verdict on it so far.
class Sample {
 public:
  Sample(const Outcome& outcome, const Array& result, Verdict& verdict)
      : outcome_(&outcome), values_(result.reals()), verdict_(&verdict) {}

  [[nodiscard]] const Outcome& outcome() const { return *outcome_; }
  [[nodiscard]] const Reals& values() const { return values_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(values_); }

  void expect(bool holds, std::string_view claim);
  void expect_count(std::string_view event, std::int64_t hits, std::int64_t trials, Chance chance);

  /// `happened(i)` says whether the event happened in trial i.
  template <class Predicate>
  void expect_share(std::string_view event, std::int64_t trials, Chance chance,
                    Predicate happened) {
    std::int64_t hits = 0;
    for (std::int64_t trial = 0; trial < trials; ++trial) {
      hits += happened(trial) ? 1 : 0;
    }
    expect_count(event, hits, trials, chance);
  }

 private:
  const Outcome* outcome_;
  Reals values_;
  Verdict* verdict_;
};

struct Experiment {
  Arguments args;
  DType result_dtype;
  Shape result_shape;
  std::function<void(Sample&)> judge_run;
  /// False where the arguments leave nothing to chance.
  bool varies = true;
  Operands upstream;
};

/// Calls the session's op twice with one seed and once with another, and examines the first result.
void run_experiment(Session& session, const Experiment& experiment);

}  // namespace assay::cases
