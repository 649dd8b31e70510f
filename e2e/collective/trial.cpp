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

void store(Array& array, std::int64_t index, std::int64_t value) {
  if (is_float(array.dtype)) {
    array.set(index, static_cast<double>(value));
  } else {
    array.set_integer(index, value);
  }
}

/// Draws whole numbers that use all of the dtype's digits, so that a narrower detour shows.
class Dealer {
 public:
  explicit Dealer(const TrialOptions& options)
      : options_(options), digits_(info(options.dtype).digits), random_(options.seed) {}

  /// One element's value on each rank.
  Integers deal(std::int64_t element) {
    switch (options_.operation) {
      case Operation::sum:
        return terms(element, digits_ - 2, 0);
      case Operation::prod:
        return terms(element, digits_ / kTerms, 1);
      case Operation::avg:
        return terms_to_average(element);
      case Operation::weighted_sum:
        return terms(element, digits_ - 5, 0);
      default:
        Integers values(options_.size);
        std::ranges::generate(values, [&] { return draw(digits_); });
        return values;
    }
  }

 private:
  /// Of either sign, not 0, and below 2^bits in magnitude.
  std::int64_t draw(int bits) {
    const std::uint64_t largest = (std::uint64_t{1} << bits) - 1;
    const auto magnitude = static_cast<std::int64_t>(1 + (random_() % largest));
    return random_() % 2 == 0 ? magnitude : -magnitude;
  }

  Integers terms(std::int64_t element, int bits, std::int64_t neutral) {
    Integers values(options_.size, neutral);
    for (int term = 0; term < std::min(kTerms, options_.size); ++term) {
      values[(element + term) % options_.size] = draw(bits);
    }
    return values;
  }

  /// An integer's average is truncated, but a float's must come out whole.
  Integers terms_to_average(std::int64_t element) {
    Integers values = terms(element, digits_ - 3, 0);
    if (is_float(options_.dtype)) {
      values[element % options_.size] -= std::reduce(values.begin(), values.end()) % options_.size;
    }
    return values;
  }

  TrialOptions options_;
  int digits_;
  std::mt19937_64 random_;
};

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
  Dealer dealer(options);
  for (const View& view : views(options.thorough)) {
    Array& result = trial.results.emplace_back(Array::zeros(options.dtype, view.shape));
    // Every other rank is row-major, or ranks that pair memory instead of elements would agree.
    for (int rank = 0; rank < options.size; ++rank) {
      const Layout layout = rank % 2 == 0 ? view.layout : Layout{row_major_strides(view.shape)};
      trial.shares[rank].tensors.push_back({result, layout});
    }
    for (std::int64_t element = 0; element < result.size(); ++element) {
      const Integers values = dealer.deal(element);
      for (int rank = 0; rank < options.size; ++rank) {
        store(trial.shares[rank].tensors.back(), element, values[rank]);
      }
      store(result, element, combine(options, values));
      if (options.operation == Operation::weighted_sum) {
        result.set(element, kWeightUnit * result.real(element));
      }
    }
  }
  add_extremes(options, trial);
  return trial;
}

}  // namespace assay::property::collective
