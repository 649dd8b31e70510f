#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

namespace assay::property {

/// SplitMix64 with a few distributions. Those of <random> differ between standard libraries, and
/// a seed must name the same case everywhere.
class Rng {
 public:
  explicit Rng(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    state_ += 0x9e3779b97f4a7c15;
    std::uint64_t bits = state_;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// An independent stream for each key. This stream does not advance.
  [[nodiscard]] Rng fork(std::uint64_t key) const {
    return Rng(Rng(state_ ^ Rng(key).next()).next());
  }

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool percent(int chance) { return between(0, 99) < chance; }
  double sign() { return percent(50) ? 1.0 : -1.0; }

  double uniform(double low, double high) {
    return low + ((high - low) * (static_cast<double>(next() >> 11) * 0x1p-53));
  }

  /// Bell-shaped within ±3, with mean 0 and variance 1.
  double bell() {
    double sum = 0;
    for (int term = 0; term < 3; ++term) {
      sum += uniform(-1, 1);
    }
    return sum;
  }

  /// A positive number whose binary exponent is uniform between the two.
  double magnitude(int low_exponent, int high_exponent) {
    const auto exponent = static_cast<int>(between(low_exponent, high_exponent));
    return std::ldexp(uniform(1, 2), exponent);
  }

  template <class Items>
  auto among(const Items& items) {
    return std::data(items)[between(0, std::ssize(items) - 1)];
  }

  template <class T>
  T among(std::initializer_list<T> items) {
    return among<std::initializer_list<T>>(items);
  }

  /// 0 to count - 1 in any order.
  std::vector<std::int64_t> permutation(std::int64_t count) {
    std::vector<std::int64_t> order(count);
    for (std::int64_t index = 0; index < count; ++index) {
      order[index] = index;
      std::swap(order[index], order[between(0, index)]);
    }
    return order;
  }

 private:
  std::uint64_t state_;
};

}  // namespace assay::property
