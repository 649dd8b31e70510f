#pragma once

#include <cstdint>
#include <span>

namespace assay::ops::loops {

/// Both ends are included, and NaN is outside. For floats, so are the infinities.
struct MagnitudeRange {
  double lowest;
  double highest;
  bool admits_zero = false;
};

bool all_within(std::span<const float> values, MagnitudeRange range);
bool all_within(std::span<const double> values, MagnitudeRange range);

/// Whether no |a[i] b[i]| is NaN or above `highest`.
bool products_within(std::span<const float> a, const float* b, float highest);
bool products_within(std::span<const double> a, const double* b, double highest);

/// Whether every index is from 0 to `size` - 1.
bool all_below(std::span<const int64_t> indices, int64_t size);

/// Short runs are summed in f32, and their sums in f64.
double sum_of_squares(std::span<const float> values);

}  // namespace assay::ops::loops
