#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/tensor/array.hpp"
#include "property/draw/domain.hpp"
#include "property/draw/rng.hpp"

namespace assay::property {

/// Makes the values of one tensor or scalar. Each method after `ordinary` reworks values for a
/// regime.
class Contents {
 public:
  using Values = std::vector<double>;

  /// `shared` is the same for all of a case's arguments, so that their means and clusters meet.
  Contents(harness::DType dtype, const Domain& domain, Rng own, Rng shared)
      : dtype_(dtype), domain_(domain), rng_(own), shared_(shared) {}

  /// Of about 1, unless they are `scaled` by a factor of their own.
  Values ordinary(std::int64_t count, bool scaled);
  /// The least and the largest, so that a maximum that stops short of the end shows.
  void put_extremes_last(Values& values) const;
  /// Within 1 of `centre`.
  void gather_around(double centre, Values& values);
  /// Same-signed or constant, so that a sum that stalls or overflows shows. `varied` values are
  /// never constant: they are for a layout, in which equal elements would hide a wrong stride.
  void make_accumulating(Values& values, bool varied);
  void make_offset(Values& values, bool varied);
  void make_extreme(Values& values);
  void make_special(Values& values);
  /// A cluster of integers that f32, or f64, cannot tell apart, or some at the dtype's limits.
  void make_large(harness::Array& integers);

  double ordinary_scalar();
  // These give `fallback` where the domain has no such value. `seen` is from the case's tensors.
  double extreme_scalar(double fallback);
  double special_scalar(double fallback, std::span<const double> seen);
  double unholdable_scalar(double fallback, std::span<const double> seen);

 private:
  double ordinary_value(double scale);
  double extreme_magnitude(Rng& rng) const;
  double special_value();
  std::int64_t integer_near_limit();
  std::int64_t large_integer();
  [[nodiscard]] double lowest() const;
  /// `value` or its negation as the dtype holds it, if the domain has either.
  [[nodiscard]] double fitted(double value, double fallback) const;
  [[nodiscard]] bool admits_special(double value) const;
  /// The first, middle or last position, or scattered ones.
  std::vector<std::int64_t> some_positions(std::int64_t count);

  harness::DType dtype_;
  const Domain& domain_;
  Rng rng_;
  Rng shared_;
};

}  // namespace assay::property
