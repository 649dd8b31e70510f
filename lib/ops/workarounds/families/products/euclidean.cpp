#include "ops/workarounds/families/products/euclidean.hpp"

#include <algorithm>

#include "ops/workarounds/loops/distances.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {
namespace {

/// Within this factor of 1, an upstream gradient has a quotient with any distance that is kept.
constexpr double kUpstreamRange = 0x1p60;
/// A part packs the other operand anew, which takes as long as a few dozen rows.
constexpr int64_t kLeastRows = 32;

/// Consecutive rows of one matrix of a batch.
struct Rows {
  int64_t matrix;
  int64_t first;
  int64_t count;
};

Tensor as_batch(const Tensor& t) { return t.detach().reshape({-1, t.size(-2), t.size(-1)}); }

loops::Matrix rows_of(const Tensor& batch, Rows rows) {
  const int64_t offset = (rows.matrix * batch.stride(0)) + (rows.first * batch.stride(1));
  return {batch.const_data_ptr<float>() + offset, rows.count, batch.size(2), batch.stride(1),
          batch.stride(2)};
}

loops::Matrix matrix_of(const Tensor& batch, Rows rows) {
  return rows_of(batch, {rows.matrix, 0, batch.size(1)});
}

/// A tensor with a row of `width` for each row of `points`, which `fill` writes in parallel.
/// Each row meets a matrix of `others`.
Tensor row_for_each(const Tensor& points, const Tensor& others, int64_t width,
                    c10::function_ref<void(float*, Rows)> fill) {
  at::DimVector shape(points.sizes());
  shape.back() = width;
  Tensor result = at::empty(shape, points.options());
  const int64_t height = points.size(-2);
  const int64_t grain = std::max(kLeastRows, kGrain / (others.size(-2) * others.size(-1)));
  in_parallel(result.numel() / width, grain, [&](int64_t first, int64_t count) {
    for (int64_t row = first; row < first + count;) {
      const Rows rows{row / height, row % height,
                      std::min(first + count - row, height - (row % height))};
      fill(result.mutable_data_ptr<float>() + (row * width), rows);
      row += rows.count;
    }
  });
  return result;
}

Tensor distances_between(const Tensor& x, const Tensor& y) {
  const Tensor left = as_batch(x);
  const Tensor right = as_batch(y);
  return row_for_each(x, y, y.size(-2), [&](float* out, Rows rows) {
    loops::distances(out, rows_of(left, rows), matrix_of(right, rows));
  });
}

/// The gradient of x, or of y if `of_y`.
Tensor distance_gradient(bool of_y, const Tensor& distances, const Tensor& upstream,
                         const Tensor& x, const Tensor& y) {
  const Tensor& points = of_y ? y : x;
  const Tensor& others = of_y ? x : y;
  const auto by_point = [&](const Tensor& pairs) { return of_y ? pairs.mT() : pairs; };
  if (!nonzero_magnitudes_within(upstream, 1 / kUpstreamRange, kUpstreamRange)) {
    return at::_cdist_backward(by_point(upstream).contiguous(), points, others, /*p=*/2,
                               by_point(distances).contiguous());
  }
  const Tensor weights =
      by_point(as_batch(from_loop(loops::distance_weights, upstream.contiguous(), distances)));
  const Tensor own = as_batch(points);
  const Tensor other = as_batch(others);
  return row_for_each(points, others, points.size(-1), [&](float* out, Rows rows) {
    loops::weighted_differences(out, rows_of(weights, rows), rows_of(own, rows),
                                matrix_of(other, rows));
  });
}

}  // namespace

bool suit_euclidean_loops(const Tensor& x, const Tensor& y) {
  const auto suits = [](const Tensor& t) { return t.is_cpu() && t.scalar_type() == at::kFloat; };
  return suits(x) && suits(y) && x.sizes().slice(0, x.dim() - 2) == y.sizes().slice(0, y.dim() - 2);
}

Tensor euclidean_distances(const Tensor& x, const Tensor& y) {
  const auto gradients = [](const Backward& pass) {
    const auto gradient = [&](bool of_y) {
      return pass.wanted[of_y ? 1 : 0] ? distance_gradient(of_y, pass.saved[2], pass.upstream,
                                                           pass.saved[0], pass.saved[1])
                                       : Tensor();
    };
    return std::vector{gradient(false), gradient(true)};
  };
  return with_backward([&] { return distances_between(x, y); }, {x, y}, gradients,
                       Saves::result_too);
}

}  // namespace assay::ops::workarounds
