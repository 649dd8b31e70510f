#include "ops/workarounds/families/reductions/standardize.hpp"

#include <algorithm>
#include <cmath>

#include "ops/workarounds/loops/scans.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {
namespace {

constexpr double kLeastRstd = 0x1p-20;
constexpr double kLargestRstd = 0x1p21;
/// In standard deviations.
constexpr double kLargestMean = 1024;
/// With a smaller eps, a constant of everyday size turns into noise.
constexpr double kLeastBlindEps = 1e-7;
constexpr double kLeastValue = 0x1p-80;
constexpr double kLargestValue = 0x1p30;

template <class Real>
bool means_are_moderate(const Tensor& mean, const Tensor& rstd) {
  return loops::products_within(elements<Real>(mean), rstd.const_data_ptr<Real>(), kLargestMean);
}

template <class Real>
bool running_means_are_moderate(const Tensor& mean, const Tensor& variance, double eps) {
  return std::ranges::equal(elements<Real>(mean), elements<Real>(variance), [=](Real m, Real v) {
    return m * m <= kLargestMean * kLargestMean * (v + eps);
  });
}

/// A mean that cannot overflow, and is exact for a constant.
Tensor rough_centre(const Tensor& t, IntArrayRef dims) {
  const Tensor lowest = t.amin(dims, /*keepdim=*/true);
  const int64_t count = t.numel() / lowest.numel();
  return (t / count).sum(dims, /*keepdim=*/true).clamp(lowest, t.amax(dims, /*keepdim=*/true));
}

}  // namespace

Standardized standardize_rescaled(const Tensor& input, IntArrayRef dims, double eps) {
  const auto mean_of = [&](const Tensor& t) { return t.mean(dims, /*keepdim=*/true); };
  const auto peak_of = [&](const Tensor& t) { return t.detach().abs().amax(dims, true); };
  const Tensor wide = input.to(at::kDouble);

  // The result depends on no shift or scale, so these need no gradient.
  // Halving keeps the differences of huge values finite.
  const Tensor shrink = 1 + (peak_of(wide) > 0x1p1000).to(at::kDouble);
  const Tensor shrunk = wide / shrink;
  const Tensor centre = rough_centre(shrunk.detach(), dims);
  const Tensor shifted = shrunk - centre;
  const Tensor root_eps = std::sqrt(eps) / shrink;
  const Tensor peak = at::maximum(peak_of(shifted), root_eps);
  const Tensor scale =
      at::hypot(mean_of((shifted.detach() / peak).square()).sqrt() * peak, root_eps);

  const Tensor scaled = shifted / scale;
  const Tensor residual_mean = mean_of(scaled);
  const Tensor centred = scaled - residual_mean;
  const Tensor variance = mean_of(centred.square());
  const Tensor rstd = (variance + (root_eps / scale).square()).rsqrt();
  return {.values = centred * rstd,
          .mean = (centre + residual_mean.detach() * scale) * shrink,
          .deviation = variance.detach().sqrt() * scale * shrink,
          .rstd = rstd.detach() / scale / shrink};
}

bool magnifies_noise(double eps) { return eps < kLeastBlindEps; }

bool statistics_are_moderate(const Tensor& mean, const Tensor& rstd, double eps) {
  if (!may_inspect(mean)) {
    return mean.is_cuda() || !magnifies_noise(eps);
  }
  const auto check =
      mean.scalar_type() == at::kDouble ? means_are_moderate<double> : means_are_moderate<float>;
  return magnitudes_within(rstd, kLeastRstd, kLargestRstd) &&
         check(mean.contiguous(), rstd.contiguous());
}

bool running_mean_is_moderate(const Tensor& mean, const Tensor& variance, double eps) {
  const auto check = mean.scalar_type() == at::kDouble ? running_means_are_moderate<double>
                                                       : running_means_are_moderate<float>;
  return check(mean.contiguous(), variance.contiguous(), eps);
}

bool values_are_moderate(const Tensor& t) {
  return !t.defined() || !may_inspect(t) ||
         nonzero_magnitudes_within(t, kLeastValue, kLargestValue);
}

}  // namespace assay::ops::workarounds
