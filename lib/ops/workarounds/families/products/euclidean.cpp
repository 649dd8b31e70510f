#include "ops/workarounds/families/products/euclidean.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>

#include "ops/workarounds/loops/distances.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/differentiated.hpp"
#include "ops/workarounds/mechanisms/widen_extreme.hpp"

namespace assay::ops::workarounds {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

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

/// Saves the result as libtorch's cdist does, so that the backward pass releases it.
struct Distances : torch::autograd::Function<Distances> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& y) {
    Tensor distances = distances_between(x, y);
    context->save_for_backward({x, y, distances});
    return distances;
  }

  static variable_list backward(AutogradContext* context, const variable_list& upstream) {
    const variable_list saved = context->get_saved_variables();
    const auto gradient = [&](size_t input) {
      return context->needs_input_grad(input)
                 ? distance_gradient(/*of_y=*/input == 1, saved[2], upstream[0], saved[0], saved[1])
                 : Tensor();
    };
    return {gradient(0), gradient(1)};
  }
};

}  // namespace

bool suit_euclidean_loops(const Tensor& x, const Tensor& y) {
  const auto suits = [](const Tensor& t) { return t.is_cpu() && t.scalar_type() == at::kFloat; };
  return suits(x) && suits(y) && x.sizes().slice(0, x.dim() - 2) == y.sizes().slice(0, y.dim() - 2);
}

Tensor euclidean_distances(const Tensor& x, const Tensor& y) {
  return is_differentiated(x) || is_differentiated(y) ? Distances::apply(x, y)
                                                      : distances_between(x, y);
}

}  // namespace assay::ops::workarounds
