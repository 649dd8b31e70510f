#pragma once

#include <cstdint>
#include <span>

namespace assay::ops::loops {

struct Matrix {
  float operator()(int64_t row, int64_t column) const {
    return data[(row * row_stride) + (column * column_stride)];
  }

  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

/// out[i][j] = |x[i] - y[j]|, in row-major order.
void distances(float* out, Matrix x, Matrix y);

/// g / distance, or 0 where the points coincide.
void distance_weights(std::span<float> out, const float* g, const float* distance);

/// out[i] = the sum over j of weights[i][j] (x[i] - y[j]), in row-major order.
void weighted_differences(float* out, Matrix weights, Matrix x, Matrix y);

}  // namespace assay::ops::loops
