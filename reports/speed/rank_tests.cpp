#include "reports/speed/rank_tests.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace assay::reports {
namespace {

/// Past this many pairs the counts of orders outgrow a double's digits.
constexpr std::size_t kMostPairsForExactTest = 625;

/// The chance that at most `inversions` of the pairs are out of order, if all orders are alike.
double exact_tail(std::size_t m, std::size_t n, std::size_t inversions) {
  // The counts are the coefficients of the product of (1 - q^(n+k)) / (1 - q^k) for k from 1 to m.
  std::vector<double> counts(inversions + 1);
  counts[0] = 1;
  for (std::size_t k = 1; k <= m; ++k) {
    for (std::size_t power = inversions; power >= n + k; --power) {
      counts[power] -= counts[power - n - k];
    }
    for (std::size_t power = k; power <= inversions; ++power) {
      counts[power] += counts[power - k];
    }
  }
  return std::reduce(counts.begin(), counts.end()) * least_rank_sum_p(m, n);
}

double normal_tail(double m, double n, double inversions) {
  const double deviation = std::sqrt(m * n * (m + n + 1) / 12);
  return std::erfc(((m * n / 2) - inversions - 0.5) / deviation / std::numbers::sqrt2) / 2;
}

}  // namespace

double rank_sum_p(std::span<const double> low, std::span<const double> high) {
  // A tie counts against the hypothesis, which keeps the test on the safe side.
  std::size_t inversions = 0;
  for (const double value : high) {
    inversions += std::ranges::count_if(low, [value](double other) { return other >= value; });
  }
  if (low.size() * high.size() <= kMostPairsForExactTest) {
    return exact_tail(low.size(), high.size(), inversions);
  }
  return normal_tail(static_cast<double>(low.size()), static_cast<double>(high.size()),
                     static_cast<double>(inversions));
}

double least_rank_sum_p(std::size_t low_size, std::size_t high_size) {
  double chance = 1;
  for (std::size_t k = 1; k <= low_size; ++k) {
    chance *= static_cast<double>(k) / static_cast<double>(high_size + k);
  }
  return chance;
}

double median_difference(std::span<const double> low, std::span<const double> high) {
  std::vector<double> differences;
  differences.reserve(low.size() * high.size());
  for (const double upper : high) {
    for (const double lower : low) {
      differences.push_back(upper - lower);
    }
  }
  const auto middle = differences.begin() + (std::ssize(differences) / 2);
  std::ranges::nth_element(differences, middle);
  return differences.size() % 2 == 1
             ? *middle
             : std::midpoint(*middle, *std::max_element(differences.begin(), middle));
}

std::size_t values_outside_median_interval(std::size_t size) {
  constexpr double kTail = 0.025;
  // The number of values below the true median is binomial.
  double chance = std::ldexp(1.0, -static_cast<int>(size));
  double tail = chance;
  std::size_t outside = 0;
  while (2 * (outside + 1) < size) {
    chance *= static_cast<double>(size - outside) / static_cast<double>(outside + 1);
    tail += chance;
    if (tail > kTail) {
      break;
    }
    ++outside;
  }
  return outside;
}

std::vector<double> holm_corrected(std::span<const double> p_values) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return p_values[index]; });
  std::vector<double> corrected(p_values.size());
  double highest = 0;
  std::size_t remaining = p_values.size();
  for (const std::size_t index : order) {
    highest = std::max(highest, p_values[index] * static_cast<double>(remaining--));
    corrected[index] = std::min(highest, 1.0);
  }
  return corrected;
}

}  // namespace assay::reports
