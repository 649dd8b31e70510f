#include "ops/workarounds/families/reductions/vector_norm.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "ops/workarounds/loops/scans.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {
namespace {

/// Up to this many equal terms, a running sum is off by no more than random roundings explain.
constexpr int64_t kLongestSum = 1024;
/// The 2-norm of adjacent elements is spread over a vector of running sums.
constexpr int64_t kVectorWidth = 8;
constexpr int64_t kLargestCountInF32 = int64_t{1} << 24;

bool would_drift(const Tensor& t, double p, Lanes lanes) {
  // CUDA sums in a tree.
  if (t.is_cuda() || t.numel() <= kLongestSum) {
    return false;
  }
  const bool adjacent = t.is_contiguous() && (!lanes.dim || *lanes.dim == t.dim() - 1);
  return lanes.length(t) > kLongestSum * (p == 2 && adjacent ? kVectorWidth : 1);
}

/// The elements in the order that is cheapest to have.
Tensor flattened(const Tensor& t) {
  return t.is_non_overlapping_and_dense() ? t.as_strided({t.numel()}, {1}) : t.reshape(-1);
}

/// The norm of the blocks' norms.
Tensor norm_in_blocks(const Tensor& t, double p, Lanes lanes) {
  if (!would_drift(t, p, lanes)) {
    return at::linalg_vector_norm(t, p, lanes.dims(), lanes.keepdim);
  }
  if (p == 2 && suits_loops(t) && lanes.length(t) == t.numel()) {
    const int64_t rank = lanes.dim ? t.dim() - (lanes.keepdim ? 0 : 1) : 0;
    Tensor norm = at::empty(at::DimVector(rank, 1), t.options());
    *norm.mutable_data_ptr<float>() =
        static_cast<float>(std::sqrt(sum_of_squares(elements<float>(t))));
    return norm;
  }
  if (!lanes.dim) {
    return norm_in_blocks(flattened(t), p, {.dim = 0});
  }
  const int64_t dim = *lanes.dim;
  const int64_t rest = t.size(dim) % kLongestSum;
  const int64_t covered = t.size(dim) - rest;
  const Tensor blocks = t.narrow(dim, 0, covered).unflatten(dim, {-1, kLongestSum});
  Tensor norms = at::linalg_vector_norm(blocks, p, dim + 1);
  if (rest > 0) {
    const Tensor last = at::linalg_vector_norm(t.narrow(dim, covered, rest), p, dim, true);
    norms = at::cat({norms, last}, dim);
  }
  return norm_in_blocks(norms, p, lanes);
}

/// The derivative of the norm by each element: 0 at a zero, as in libtorch.
Tensor slopes(const Tensor& t, const Tensor& norm, double p) {
  if (p == 1) {
    return t.sign();
  }
  Tensor ratio = t / norm.masked_fill(norm == 0, kInfinity);
  if (p == 2) {
    return ratio;
  }
  const Tensor powers = ratio.abs().pow_(p - 1);
  return (p > 1 ? powers : powers.masked_fill_(ratio == 0, 0)).copysign_(t);
}

}  // namespace

double sum_of_squares(std::span<const float> values) {
  std::vector<double> sums((values.size() + kGrain - 1) / kGrain);
  in_blocks(std::ssize(values), [&](int64_t first, int64_t count) {
    sums[first / kGrain] = loops::sum_of_squares(values.subspan(first, count));
  });
  return std::reduce(sums.begin(), sums.end());
}

Tensor steady_vector_norm(const Tensor& t, double p, Lanes lanes) {
  const bool sums = workarounds_enabled() && std::isfinite(p);
  if (sums && p == 0 && lanes.length(t) > kLargestCountInF32) {
    return at::linalg_vector_norm(t, p, lanes.dims(), lanes.keepdim, at::kDouble).to(t.dtype());
  }
  if (sums && p != 0 && (p < 0 || p > 2 || would_drift(t, p, lanes))) {
    const auto gradient = [=](const Backward& pass) {
      const bool drops_dim = lanes.dim && !lanes.keepdim && pass.saved[0].dim() > 0;
      const auto kept = [&](const Tensor& x) { return drops_dim ? x.unsqueeze(*lanes.dim) : x; };
      return std::vector{times(slopes(pass.saved[0], kept(pass.saved[1]), p), kept(pass.upstream))};
    };
    return with_backward([&] { return norm_in_blocks(t, p, lanes); }, t, gradient,
                         Saves::result_too);
  }
  return at::linalg_vector_norm(t, p, lanes.dims(), lanes.keepdim);
}

}  // namespace assay::ops::workarounds
