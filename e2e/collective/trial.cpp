#include "e2e/collective/trial.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

namespace assay::property::collective {
namespace {

using namespace harness;

/// Ranks whose value counts in one element of a sum or product; the others give 0 or 1. So the
/// results fit bf16 for any number of ranks, and the elements take turns to cover them all.
constexpr int kTerms = 4;
/// Weights are multiples of a quarter.
constexpr double kWeightUnit = 0.25;
constexpr std::array<std::int64_t, 5> kWeights = {2, -3, 5, 1, -6};

struct View {
  Shape shape;
  Layout layout;
};

std::vector<View> views(bool thorough) {
  std::vector<View> all = {
      {{67}, {{1}}},
      {{}, {}},
      {{0, 3}, {{3, 1}}},
      {{33}, {{1}, /*offset=*/3}},
      {{17}, {{2}}},
      {{5, 7}, {{1, 5}}},
      {{4, 5}, {{8, 1}, /*offset=*/1}},
      {{2, 3, 2, 4}, {{24, 1, 12, 3}}},
      // Shows a fault of NCCL on a lone rank: its two blocks take 2048 elements each.
      {{4097}, {{1}}},
  };
  if (thorough) {
    all.push_back({{(1 << 20) + 3}, {{1}}});
  }
  return all;
}

std::int64_t weight_of(int rank) { return kWeights.at(rank % kWeights.size()); }

/// One element's value on each rank: whole numbers that use all of the dtype's digits, so that a
/// narrower detour shows.
Integers deal(const TrialOptions& options, std::int64_t element, std::mt19937_64& random) {
  // Of either sign, not 0, and below 2^bits in magnitude.
  const auto draw = [&](int bits) {
    const std::uint64_t largest = (std::uint64_t{1} << bits) - 1;
    const auto magnitude = static_cast<std::int64_t>(1 + (random() % largest));
    return random() % 2 == 0 ? magnitude : -magnitude;
  };
  const auto terms = [&](int bits, std::int64_t neutral) {
    Integers values(options.size, neutral);
    for (int term = 0; term < std::min(kTerms, options.size); ++term) {
      values[(element + term) % options.size] = draw(bits);
    }
    return values;
  };
  const int digits = info(options.dtype).digits;
  Integers values(options.size);
  switch (options.operation) {
    case Operation::sum:
      return terms(digits - 2, 0);
    case Operation::prod:
      return terms(digits / kTerms, 1);
    case Operation::weighted_sum:
      return terms(digits - 5, 0);
    case Operation::avg:
      values = terms(digits - 3, 0);
      // An integer's average is truncated, but a float's must come out whole.
      if (is_float(options.dtype)) {
        values[element % options.size] -= std::reduce(values.begin(), values.end()) % options.size;
      }
      return values;
    default:
      std::ranges::generate(values, [&] { return draw(digits); });
      return values;
  }
}

/// A weighted sum is in units of kWeightUnit.
std::int64_t combine(const TrialOptions& options, const Integers& values) {
  switch (options.operation) {
    case Operation::sum:
      return std::reduce(values.begin(), values.end());
    case Operation::prod:
      return std::reduce(values.begin(), values.end(), std::int64_t{1}, std::multiplies());
    case Operation::max:
      return std::ranges::max(values);
    case Operation::min:
      return std::ranges::min(values);
    case Operation::avg:
      return std::reduce(values.begin(), values.end()) / options.size;
    case Operation::broadcast:
      return values[options.root];
    case Operation::weighted_sum:
      break;
  }
  std::int64_t total = 0;
  for (int rank = 0; rank < options.size; ++rank) {
    total += weight_of(rank) * values[rank];
  }
  return total;
}

/// Overwrites the first elements of the first tensor with what whole numbers do not cover.
void add_extremes(const TrialOptions& options, Trial& trial) {
  Array& result = trial.results.front();
  const auto tensor_of = [&](int rank) -> Array& { return trial.shares[rank].tensors.front(); };
  const bool adds = options.operation == Operation::sum || options.operation == Operation::avg;
  if (adds && is_float(options.dtype)) {
    // Loss scaling relies on one rank's overflow reaching all.
    tensor_of(options.size - 1).set(0, INFINITY);
    result.set(0, INFINITY);
    tensor_of(0).set(1, NAN);
    result.set(1, NAN);
  }
  const bool has_little_room = options.dtype == DType::f16 || options.dtype == DType::i32;
  if (options.operation == Operation::avg && options.route == Route::communicator &&
      has_little_room) {
    for (int rank = 0; rank < options.size; ++rank) {
      tensor_of(rank).set(2, info(options.dtype).largest);
    }
    result.set(2, info(options.dtype).largest);
  }
}

}  // namespace

Trial make_trial(const TrialOptions& options) {
  Trial trial;
  for (int rank = 0; rank < options.size; ++rank) {
    trial.shares.push_back({{}, kWeightUnit * static_cast<double>(weight_of(rank))});
  }
  std::mt19937_64 random(options.seed);
  for (const View& view : views(options.thorough)) {
    Array& result = trial.results.emplace_back(Array::zeros(options.dtype, view.shape));
    // Every other rank is row-major, or ranks that pair memory instead of elements would agree.
    for (int rank = 0; rank < options.size; ++rank) {
      const Layout layout = rank % 2 == 0 ? view.layout : Layout{row_major_strides(view.shape)};
      trial.shares[rank].tensors.push_back({result, layout});
    }
    for (std::int64_t element = 0; element < result.size(); ++element) {
      const Integers values = deal(options, element, random);
      for (int rank = 0; rank < options.size; ++rank) {
        trial.shares[rank].tensors.back().set_integer(element, values[rank]);
      }
      result.set_integer(element, combine(options, values));
      if (options.operation == Operation::weighted_sum) {
        result.set(element, kWeightUnit * result.real(element));
      }
    }
  }
  add_extremes(options, trial);
  return trial;
}

}  // namespace assay::property::collective
