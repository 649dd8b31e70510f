#include "harness/judge/error_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/judge/error_statistics.hpp"

namespace assay::harness {
namespace {

// Symmetric observations of any sizes reach this score with a probability under exp(-5.5^2 / 2),
// or 3e-7. It takes 31 cases at the least.
constexpr double kProof = 5.5;
// A score grows with the root of the number of cases, so eight times as many then give a proof.
constexpr double kNearProof = 2;
// A score this far below zero clears an output.
constexpr double kAcquittal = -2;
// A case weighs as much as its distinct values, up to this many.
constexpr double kHeaviestCase = 16;
// The slack of about 10 rounded values, or 30 gradients. Fewer may all come out well by chance.
constexpr double kLeastSlack = 1.5;
constexpr double kLargestRms = 2;
// So that one case does not raise a suspicion that takes many to clear.
constexpr double kLargestRmsOfCase = 4;

}  // namespace

void ErrorPool::Excess::add(double excess) {
  sum += excess;
  squares += excess * excess;
}

double ErrorPool::Excess::score() const { return squares > 0 ? sum / std::sqrt(squares) : 0; }

const ErrorPool::Excess& ErrorPool::Pooled::biased() const {
  return total.signed_errors > 0 ? too_large : too_small;
}

double ErrorPool::Pooled::score() const { return std::max(biased().score(), imprecise.score()); }

bool ErrorPool::Pooled::is_proved_wrong() const { return score() > kProof; }

bool ErrorPool::Pooled::is_suspect() const {
  return imprecise.sum > 0 ||
         (std::abs(total.signed_errors) > total.slack / 2 && biased().score() > kAcquittal);
}

void ErrorPool::add(const Verdict& verdict) {
  has_seen_failure_ = has_seen_failure_ || (verdict.status == Status::fail && verdict.elements > 0);
  // The entries of a list share their scalars, so they are one observation.
  std::map<std::string, ErrorSums> by_output;
  for (const ErrorSums& sums : verdict.errors) {
    ErrorSums& joined = by_output[sums.output];
    joined.count += sums.count;
    joined.signed_errors += sums.signed_errors;
    joined.squared_errors += sums.squared_errors;
    joined.slack += sums.slack;
  }
  for (const auto& [name, sums] : by_output) {
    const double count = std::min(sums.count, kHeaviestCase);
    const double signed_errors = sums.signed_errors * count / sums.count;
    const double slack = sums.slack * count / sums.count;
    const double squared_errors =
        count * std::min(sums.squared_errors / sums.count, kLargestRmsOfCase * kLargestRmsOfCase);
    Pooled& pooled = outputs_[name];
    ++pooled.cases;
    pooled.total.count += count;
    pooled.total.signed_errors += signed_errors;
    pooled.total.squared_errors += squared_errors;
    pooled.total.slack += slack;
    pooled.too_large.add(signed_errors - slack);
    pooled.too_small.add(-signed_errors - slack);
    pooled.imprecise.add(squared_errors - (count * kLargestRms * kLargestRms));
  }
}

bool ErrorPool::is_undecided() const {
  const auto outputs = outputs_ | std::views::values;
  return std::ranges::none_of(outputs, &Pooled::is_proved_wrong) &&
         std::ranges::any_of(outputs, &Pooled::is_suspect);
}

bool ErrorPool::is_near_proof() const {
  return std::ranges::any_of(outputs_ | std::views::values,
                             [](const Pooled& pooled) { return pooled.score() > kNearProof; });
}

bool ErrorPool::is_thin() const {
  const auto has_enough = [](const auto& entry) { return entry.second.total.slack >= kLeastSlack; };
  return is_half(dtype_) && (has_seen_failure_ || !outputs_.empty()) &&
         std::ranges::none_of(outputs_, has_enough);
}

Verdicts ErrorPool::failures() const {
  const double eps = ulp_at(dtype_, 1);
  Verdicts verdicts;
  for (const auto& [name, pooled] : outputs_) {
    const ErrorSums& total = pooled.total;
    if (pooled.biased().score() > kProof) {
      const double ratio = std::abs(total.signed_errors) / total.slack;
      verdicts.emplace_back(direction_)
          .fail(
              Symptom{.cause = name + " bias",
                      .relative_error = ratio * kHalfBiasInEps * eps,
                      .ratio = ratio},
              fmt::format("{} is too {} on average over {} cases, by {:.2g} times what rounding "
                          "explains",
                          name, total.signed_errors > 0 ? "large" : "small", pooled.cases, ratio));
    } else if (pooled.imprecise.score() > kProof) {
      const double rms = std::sqrt(total.squared_errors / total.count);
      verdicts.emplace_back(direction_)
          .fail(Symptom{.cause = name + " precision",
                        .relative_error = rms * eps,
                        .ratio = rms / kLargestRms},
                fmt::format("{} is off on average over {} cases, by at least {:.2g} times what "
                            "rounding explains",
                            name, pooled.cases, rms / kLargestRms));
    }
  }
  return verdicts;
}

}  // namespace assay::harness
