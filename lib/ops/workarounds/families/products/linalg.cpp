#include "ops/workarounds/families/products/linalg.hpp"

#include <ATen/ExpandUtils.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/workarounds/families/products/euclidean.hpp"
#include "ops/workarounds/families/products/matmul.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops::workarounds {
namespace {

constexpr int64_t kNeverExpandSquare = 2;
/// Higher powers of ordinary values can leave the range of f32.
constexpr double kLargestUncheckedPower = 4;

/// The CPU's norms and distances add term after term.
bool drifts(const Tensor& t, int64_t terms) {
  return t.scalar_type() == at::kFloat && !t.is_cuda() && terms > kLongestPlainSum;
}

bool leaves_f32(const Scalar& factor) {
  const double value = factor.toDouble();
  const double size = std::abs(value);
  return std::isnormal(value) &&
         (size < std::numeric_limits<float>::min() || size > std::numeric_limits<float>::max());
}

/// Whether the p-th powers that went into `distances` stayed well inside their dtype's range.
bool powers_fit(const Tensor& distances, const Tensor& x, const Tensor& y, double p) {
  const bool wide = x.scalar_type() == at::kDouble;
  const double in_range = std::pow(wide ? 0x1p900 : 0x1p90, 1 / std::max(p, 1.0));
  // Other roots than the square root round 1/p, and the logarithm of the result magnifies that.
  const double highest = p == 2 ? in_range : std::min(in_range, 0x1p24);
  if (magnitudes_within(distances, 1 / highest, highest)) {
    return true;
  }
  // Points may coincide. Otherwise a zero needs coordinates so small that their gap underflows.
  const double lowest =
      wide ? std::pow(0x1p-1022, 1 / p) * 0x1p53 : std::pow(0x1p-126, 1 / p) * 0x1p24;
  return nonzero_magnitudes_within(distances, 1 / highest, highest) &&
         nonzero_magnitudes_within(x, lowest, kInfinity) &&
         nonzero_magnitudes_within(y, lowest, kInfinity);
}

Tensor differences(const Tensor& x, const Tensor& y) { return x.unsqueeze(-2) - y.unsqueeze(-3); }

/// The norm along the last dim, through values that are divided by their largest.
Tensor rescaled_norm(const Tensor& t, double p) {
  const Tensor values = t.detach();
  const Tensor peak = values.abs().amax(-1, /*keepdim=*/true);
  const Tensor scale = at::where(peak.isfinite() & (peak > 0), peak, 1);
  const Tensor scaled = values / scale;
  const Tensor norm = at::linalg_vector_norm(scaled, p, -1, /*keepdim=*/true);
  // The gradient goes by way of a term that is zero: multiplied by the scale, it could overflow.
  const Tensor slope = (scaled.sign() * (scaled.abs() / norm).pow(p - 1)).nan_to_num(0, 0, 0);
  return (norm * scale).squeeze(-1) + (slope * (t - values).nan_to_num(0)).sum(-1);
}

Tensor direct_distances(const Tensor& x, const Tensor& y, double p) {
  const auto again = [p](const Tensor& a, const Tensor& b) { return direct_distances(a, b, p); };
  const bool narrow = x.scalar_type() == at::kFloat;
  const bool sums_rows = is_differentiated(x) || is_differentiated(y);
  if (drifts(x, x.size(-1)) || (sums_rows && drifts(x, std::max(x.size(-2), y.size(-2))))) {
    return in_f64(again, x, y);
  }
  // The gradient takes each coordinate's power alone, which can underflow though their sum fits.
  // Without a look, assume the worst of the uncommon orders.
  const bool is_uncommon = p != 0 && p != 1 && p != 2;
  if ((p > kLargestUncheckedPower && sums_rows) || (is_uncommon && works_blind(x))) {
    return rescaled_norm(differences(x, y), p);
  }
  Tensor result = p == 2 && suit_euclidean_loops(x, y) ? euclidean_distances(x, y)
                                                       : at::cdist(x, y, p, kNeverExpandSquare);
  if (p == 0 || p == 1 || !may_inspect(x) || powers_fit(result, x, y, p)) {
    return result;
  }
  return narrow ? in_f64(again, x, y) : rescaled_norm(differences(x, y), p);
}

Tensor largest_differences(const Tensor& x, const Tensor& y) {
  const bool kernel_is_sound = !is_differentiated(x) && !is_differentiated(y) && may_inspect(x) &&
                               !has_non_finite(x) && !has_non_finite(y);
  return kernel_is_sound ? at::cdist(x, y, kInfinity) : differences(x, y).abs().amax(-1);
}

Tensor unit_vectors(const Tensor& t, int64_t dim, double eps) {
  if (t.dim() > 0 && drifts(t, t.size(dim))) {
    return unit_vectors(t.to(at::kDouble), dim, eps);
  }
  if (t.numel() == 0 || !works_blind(t)) {
    const Tensor norm = at::linalg_vector_norm(t, 2, dim, /*keepdim=*/true).clamp_min(eps);
    if (t.numel() == 0 || !squares_leave_range(norm)) {
      return t / norm;
    }
  }
  const Tensor wide = t.is_cpu() ? t.to(at::kDouble) : t;
  const Tensor scale = wide.detach().abs().amax(dim, /*keepdim=*/true).clamp_min(eps);
  const Tensor scaled = wide / scale;
  const Tensor floor = at::full_like(scale, eps) / scale;
  return scaled / at::linalg_vector_norm(scaled, 2, dim, /*keepdim=*/true).clamp_min(floor);
}

/// Whether the product may overflow although `alpha` would bring it back.
bool scales_down(const Tensor& a, const Tensor& b, double alpha) {
  return alpha != 0 && std::abs(alpha) < 1 && workarounds_enabled() && a.is_floating_point() &&
         !is_half(a) && a.dtype() == b.dtype() && !under_autocast(a);
}

/// Whether `term` can be added to `product` without changing its shape or dtype.
bool fits(const Tensor& term, const Tensor& product) {
  return term.dtype() == product.dtype() && at::is_expandable_to(term.sizes(), product.sizes());
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const auto product = [](const Tensor& left, const Tensor& right) {
    return product_drifts(left, right) ? careful_product(left, right) : at::matmul(left, right);
  };
  return widen_half_product(product, a, b);
}

bool lacks_product_kernel(const Tensor& t) {
  return workarounds_enabled() && !t.is_cpu() && !t.is_floating_point();
}

Tensor integer_matmul(const Tensor& a, const Tensor& b) {
  if (b.dim() == 1) {
    return integer_matmul(a, b.unsqueeze(-1)).squeeze(-1);
  }
  if (a.dim() == 1) {
    return integer_matmul(a.unsqueeze(0), b).squeeze(-2);
  }
  const auto partial_sum = [&](int64_t start, int64_t end) {
    const Tensor terms =
        a.slice(-1, start, end).unsqueeze(-1) * b.slice(-2, start, end).unsqueeze(-3);
    return terms.sum(-2, /*keepdim=*/false, terms.scalar_type());
  };
  constexpr int64_t kMostTermsAtOnce = int64_t{1} << 22;
  Tensor total = partial_sum(0, 0);
  const int64_t step = 1 + (kMostTermsAtOnce / (total.numel() + 1));
  for (int64_t start = 0; start < a.size(-1); start += step) {
    total.add_(partial_sum(start, start + step));
  }
  return total;
}

Tensor addmm(const Tensor& bias, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha) {
  const auto sum = [&](const Tensor& term, const Tensor& a, const Tensor& b) {
    const double factor = alpha.toDouble();
    if (a.dim() == 2 && b.dim() == 2 && factor != 0 &&
        (scales_down(a, b, factor) || product_drifts(a, b))) {
      const Tensor product = careful_product(a, b, factor);
      if (fits(term, product)) {
        // A beta of 0 hides even a NaN.
        return product + (beta.toDouble() == 0 ? at::where(term.isfinite(), term, 0) : term) * beta;
      }
    }
    // libtorch scales the gradient before it sums over a broadcast, which a huge beta overflows.
    constexpr double kHuge = 0x1p60;
    if (workarounds_enabled() && is_differentiated(term) && std::abs(beta.toDouble()) > kHuge) {
      return at::addmm(term * beta, a, b, 1, alpha);
    }
    return at::addmm(term, a, b, beta, alpha);
  };
  // The f32 kernel takes a NaN alpha for 1.
  if (workarounds_enabled() && std::isnan(alpha.toDouble())) {
    return at::addmm(bias, mat1, mat2, beta, 0) + at::mm(mat1, mat2) * alpha;
  }
  const bool one_dtype = bias.dtype() == mat1.dtype() && mat2.dtype() == mat1.dtype();
  if (workarounds_enabled() && one_dtype && (leaves_f32(beta) || leaves_f32(alpha))) {
    return in_f64(sum, bias, mat1, mat2);
  }
  return widen_half_product(sum, bias, mat1, mat2);
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  const bool may_round_early = workarounds_enabled() && input.is_cuda() && bias.defined() &&
                               input.dim() != 2 && weight.dim() == 2 &&
                               (is_half(input) || under_autocast(input));
  if (may_round_early) {
    return at::linear(input.contiguous(), weight, bias.contiguous());
  }
  const auto affine = [](const Tensor& x, const Tensor& w, const Tensor& b) {
    const bool is_long = std::max(x.numel(), w.numel()) > kLongestPlainSum;
    if (is_long && product_drifts(x, w.t())) {
      Tensor product = careful_product(x, w.t());
      if (!b.defined() || fits(b, product)) {
        return b.defined() ? product + b : product;
      }
    }
    return at::linear(x, w, b);
  };
  return widen_half_product(affine, input, weight, bias);
}

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias) {
  if (workarounds_enabled() && (input1.size(-1) == 0 || input2.size(-1) == 0)) {
    const Tensor pairs = input1.unsqueeze(-1) * input2.unsqueeze(-2);
    return widen_half_product(at::linear, pairs.flatten(-2), weight.flatten(1), bias);
  }
  const int64_t rows = saturating_product(input1.sizes().slice(0, input1.dim() - 1));
  const int64_t terms =
      std::max(is_differentiated(weight) ? rows : 1, std::ranges::max(weight.sizes()));
  if (terms <= kLongestPlainSum || !workarounds_enabled() || under_autocast(input1)) {
    return widen_half<AutocastOn::kEveryDevice>(at::bilinear, input1, input2, weight, bias);
  }
  const auto in_two_steps = [](const Tensor& x, const Tensor& y, const Tensor& w, const Tensor& b) {
    const Tensor partial =
        careful_product(x, w.transpose(0, 1).flatten(1)).unflatten(-1, {w.size(0), w.size(2)});
    const Tensor result = (partial * y.unsqueeze(-2)).sum(-1);
    return b.defined() ? result + b : result;
  };
  return widen_half(in_two_steps, input1, input2, weight, bias);
}

Tensor cdist(const Tensor& x, const Tensor& y, double p) {
  if (!workarounds_enabled() || under_autocast(x) || x.numel() == 0 || y.numel() == 0) {
    return widen_half<AutocastOn::kEveryDevice>(
        [p](const Tensor& a, const Tensor& b) { return at::cdist(a, b, p); }, x, y);
  }
  const auto distances = [p](const Tensor& a, const Tensor& b) {
    return std::isinf(p) ? largest_differences(a, b) : direct_distances(a, b, p);
  };
  return widen_half(distances, x, y);
}

Tensor pdist(const Tensor& t, double p) {
  if (!workarounds_enabled()) {
    return at::pdist(t, p);
  }
  const Tensor pairs = at::triu_indices(t.size(0), t.size(0), 1, t.options().dtype(at::kLong));
  const auto distances = [&](const Tensor& x) {
    return workarounds::cdist(x, x, p).flatten().index_select(0, (pairs[0] * x.size(0)) + pairs[1]);
  };
  return widen_half<AutocastOn::kEveryDevice>(distances, t);
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim, double eps) {
  if (!workarounds_enabled() || autocast_casts(AutocastOn::kAccelerators, a)) {
    return at::cosine_similarity(a, b, dim, eps);
  }
  const auto cosine = [&](const Tensor& left, const Tensor& right) {
    const auto shape = at::infer_size_dimvector(left.sizes(), right.sizes());
    const Tensor terms =
        unit_vectors(left.expand(shape), dim, eps) * unit_vectors(right.expand(shape), dim, eps);
    return terms.sum(dim).to(left.scalar_type());
  };
  const ScalarType dtype = at::result_type(a, b);
  return widen_half(cosine, a.to(dtype), b.to(dtype));
}

}  // namespace assay::ops::workarounds
