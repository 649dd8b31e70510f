#include "ops/workarounds/loops/distances.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "ops/workarounds/loops/vectorised.hpp"

// Laid out like a matrix product: a strip of columns is packed once and stays in the cache, and
// each row's sums over it stay in registers.
namespace assay::ops::loops {
namespace {

constexpr int64_t kLanes = 32;
using Lanes = std::array<float, kLanes>;

Matrix transposed(Matrix m) { return {m.data, m.columns, m.rows, m.column_stride, m.row_stride}; }

/// The elements of a row from column `first` on, padded with zeros.
Lanes lanes_of(Matrix m, int64_t row, int64_t first) {
  Lanes lanes{};
  for (int64_t lane = 0; lane < std::min(kLanes, m.columns - first); ++lane) {
    lanes[lane] = m(row, first + lane);
  }
  return lanes;
}

/// Fills `rows` rows as wide as `m`, in which `compute(row, first, strip)` gives a strip's part.
template <class Compute>
void fill_by_strips(float* out, int64_t rows, Matrix m, Compute compute) {
  std::vector<Lanes> strip(m.rows);
  for (int64_t first = 0; first < m.columns; first += kLanes) {
    for (int64_t row = 0; row < m.rows; ++row) {
      strip[row] = lanes_of(m, row, first);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const Lanes part = compute(row, first, strip.data());
      std::copy_n(part.begin(), std::min(kLanes, m.columns - first),
                  out + (row * m.columns) + first);
    }
  }
}

/// For each lane, the sum of `term(k, lane)` over k. Two running sums hide each other's latency.
template <class Term>
Lanes sums_of(int64_t count, Term term) {
  Lanes even{};
  Lanes odd{};
  for (int64_t k = 0; k + 1 < count; k += 2) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      even[lane] += term(k, lane);
      odd[lane] += term(k + 1, lane);
    }
  }
  if (count % 2 == 1) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      even[lane] += term(count - 1, lane);
    }
  }
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    even[lane] += odd[lane];
  }
  return even;
}

}  // namespace

void distances(float* out, Matrix x, Matrix y) {
  fill_by_strips(out, x.rows, transposed(y), [=](int64_t i, int64_t, const Lanes* strip) {
    return vectorised([=] {
      Lanes sums = sums_of(x.columns, [=](int64_t dim, int64_t lane) {
        const float difference = x(i, dim) - strip[dim][lane];
        return difference * difference;
      });
      for (float& sum : sums) {
        sum = std::sqrt(sum);
      }
      return sums;
    });
  });
}

void distance_weights(std::span<float> out, const float* g, const float* distance) {
  vectorised([=] {
    for (size_t i = 0; i < out.size(); ++i) {
      const float weight = g[i] / distance[i];
      out[i] = distance[i] == 0 ? 0 : weight;
    }
  });
}

void weighted_differences(float* out, Matrix weights, Matrix x, Matrix y) {
  fill_by_strips(out, x.rows, y, [=](int64_t i, int64_t first, const Lanes* strip) {
    return vectorised([=] {
      const Lanes point = lanes_of(x, i, first);
      return sums_of(y.rows, [&](int64_t j, int64_t lane) {
        return weights(i, j) * (point[lane] - strip[j][lane]);
      });
    });
  });
}

}  // namespace assay::ops::loops
