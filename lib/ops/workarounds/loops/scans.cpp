#include "ops/workarounds/loops/scans.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/workarounds/loops/vectorised.hpp"

// No scan stops early, which would keep it from being vectorised.
namespace assay::ops::loops {
namespace {

/// Whether `key` gives every value an integer from `lowest` to `highest`, both at least 0.
template <class Bits, class Value, class Key>
bool keys_within(std::span<const Value> values, Bits lowest, Bits highest, Key key) {
  return vectorised([=] {
    Bits margins = 0;
    for (const Value value : values) {
      margins |= (key(value) - lowest) | (highest - key(value));
    }
    // A negative margin has set the top bit.
    return std::countl_zero(margins) > 0;
  });
}

/// Without their signs, floats are ordered like their bits, with NaN last.
template <class Bits, class Real>
bool magnitudes_within(std::span<const Real> values, Real lowest, Real highest, bool admits_zero) {
  const auto bits = [](Real value) { return std::bit_cast<Bits>(value) & (~Bits{0} >> 1); };
  const Bits least = bits(lowest);
  if (!admits_zero) {
    return keys_within(values, least, bits(highest), bits);
  }
  return keys_within(values, least, bits(highest),
                     [=](Real value) { return bits(value) == 0 ? least : bits(value); });
}

template <class Real>
bool real_products_within(std::span<const Real> a, const Real* b, Real highest) {
  return vectorised([=] {
    int strays = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      strays |= static_cast<int>(!(std::abs(a[i] * b[i]) <= highest));
    }
    return strays == 0;
  });
}

}  // namespace

bool all_within(std::span<const float> values, MagnitudeRange range) {
  const double highest = std::min<double>(range.highest, std::numeric_limits<float>::max());
  return magnitudes_within<uint32_t>(values, static_cast<float>(range.lowest),
                                     static_cast<float>(highest), range.admits_zero);
}

bool all_within(std::span<const double> values, MagnitudeRange range) {
  return magnitudes_within<uint64_t>(values, range.lowest, range.highest, range.admits_zero);
}

bool products_within(std::span<const float> a, const float* b, float highest) {
  return real_products_within(a, b, highest);
}

bool products_within(std::span<const double> a, const double* b, double highest) {
  return real_products_within(a, b, highest);
}

bool all_below(std::span<const int64_t> indices, int64_t size) {
  if (size <= 0) {
    return indices.empty();
  }
  return keys_within<uint64_t>(indices, 0, size - 1,
                               [](int64_t index) { return static_cast<uint64_t>(index); });
}

double sum_of_squares(std::span<const float> values) {
  constexpr size_t kLanes = 32;
  constexpr size_t kLongestRun = 64;
  return vectorised([=] {
    double total = 0;
    std::span<const float> rest = values;
    while (rest.size() >= kLanes) {
      const size_t run = std::min(rest.size() / kLanes, kLongestRun);
      std::array<float, kLanes> sums{};
      for (size_t step = 0; step < run; ++step) {
        for (size_t lane = 0; lane < kLanes; ++lane) {
          const float value = rest[(step * kLanes) + lane];
          sums[lane] += value * value;
        }
      }
      for (const float sum : sums) {
        total += sum;
      }
      rest = rest.subspan(run * kLanes);
    }
    for (const double value : rest) {
      total += value * value;
    }
    return total;
  });
}

}  // namespace assay::ops::loops
