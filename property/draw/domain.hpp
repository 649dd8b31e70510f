#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace assay::property {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The values that suit a tensor or a scalar. Every regime keeps to the bounds, except that
/// `special` adds NaN, infinities and zeros.
struct Domain {
  enum class Freedom : std::uint8_t { free, strict, calm };

  double low = -kInfinity;
  double high = kInfinity;
  bool excludes_zero = false;
  bool integral = false;
  Freedom freedom = Freedom::free;
  std::vector<double> kink_values;
  std::vector<double> usual_values;

  /// `special` keeps to the bounds too, and to finite values: others make the call invalid.
  [[nodiscard]] Domain strict() const { return with(&Domain::freedom, Freedom::strict); }
  /// Ordinary values in every regime.
  [[nodiscard]] Domain calm() const { return with(&Domain::freedom, Freedom::calm); }
  /// Points where the op changes its formula. `special` hits them and their neighbours.
  [[nodiscard]] Domain kinks(std::vector<double> values) const {
    return with(&Domain::kink_values, std::move(values));
  }
  /// What a scalar is more often than not, the default first. They may lie outside the bounds.
  [[nodiscard]] Domain usually(std::vector<double> values) const {
    return with(&Domain::usual_values, std::move(values));
  }

  [[nodiscard]] bool contains(double value) const {
    return std::isfinite(value) && !(value < low || value > high) &&
           !(excludes_zero && value == 0) && !(integral && value != std::trunc(value));
  }

 private:
  template <class T>
  [[nodiscard]] Domain with(T Domain::* member, T value) const {
    Domain domain = *this;
    domain.*member = std::move(value);
    return domain;
  }
};

inline Domain reals() { return {}; }
inline Domain between(double low, double high) { return {.low = low, .high = high}; }
inline Domain at_least(double low) { return {.low = low}; }
inline Domain positive() { return {.low = 0, .excludes_zero = true}; }
inline Domain non_zero() { return {.excludes_zero = true}; }
inline Domain unit_interval() { return between(0, 1); }

/// Whole numbers in any dtype, both ends included.
inline Domain whole(double low, double high) {
  return {.low = low, .high = high, .integral = true};
}

/// For a scalar that takes these values and no others.
inline Domain only(std::vector<double> values) {
  const double first = values.front();
  return between(first, first).calm().usually(std::move(values));
}

}  // namespace assay::property
