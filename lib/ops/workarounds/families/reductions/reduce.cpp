#include "ops/workarounds/families/reductions/reduce.hpp"

#include <ATen/WrapDimUtilsMulti.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ops/workarounds/families/reductions/vector_norm.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"
#include "ops/workarounds/mechanisms/offset.hpp"
#include "ops/workarounds/mechanisms/overflow_watch.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"

namespace assay::ops::workarounds {
namespace {

/// A look costs next to nothing at this many sums, or at sums of this many terms.
constexpr int64_t kSmallResult = 64;

/// How many standard deviations from zero data may lie before its rounded mean shows.
constexpr double kLargestOffset = 0x1p12;

/// An exponent 1 / p is rounded, which costs a root more digits the farther it is from 1.
constexpr double kLargestRootLog2 = 20;

Tensor largest_finite_magnitude(const Tensor& t, Lanes lanes) {
  return lanes.highest(t.detach().abs().nan_to_num_(0, 0));
}

Tensor smallest_nonzero_magnitude(const Tensor& t, Lanes lanes) {
  return lanes.lowest(t.detach().abs().masked_fill_(t == 0, kInfinity));
}

/// `reduce(t)`, computed from t / `dominant`, for a `reduce` that is homogeneous of degree 1 or 2.
/// The gradient skips the two scalings that cancel, because it could overflow between them.
template <class Reduce>
Tensor rescaled(const Reduce& reduce, int degree, const Tensor& t, const Tensor& dominant) {
  const Tensor scale = at::where((dominant > 0) & (dominant < kInfinity), dominant, 1);
  const auto value = [&](const Tensor& x) {
    const Tensor unit_result = reduce(x / scale);
    const Tensor factor = scale.reshape(unit_result.sizes());
    return degree == 2 ? unit_result * factor * factor : unit_result * factor;
  };
  const auto gradient = [=](const Tensor& g, const Tensor& x) {
    const Tensor of_unit = gradient_by_autograd(reduce, g, x / scale);
    return degree == 2 ? of_unit * scale : of_unit;
  };
  return with_gradient(value, gradient, t);
}

/// Moves lanes of one sign up to zero, which neither overflows nor costs digits.
Tensor without_offset(const Tensor& t, Lanes lanes) {
  return t - (lanes.lowest(t.detach()).clamp_min(0) + lanes.highest(t.detach()).clamp_max(0));
}

/// Whether a deviation's square came near the ends of the range, or the lane lies too many
/// deviations from zero, as its first element shows.
template <class Real>
bool spread_is_doubtful(Spread kind, const Tensor& result, const Tensor& t, Lanes lanes) {
  const double highest = largest_squarable(t.scalar_type());
  const Tensor spreads = result.contiguous();
  const Tensor firsts = lanes.dim ? t.detach().select(*lanes.dim, 0).contiguous() : t;
  const Real* first = firsts.const_data_ptr<Real>();
  for (const double spread : elements<Real>(spreads)) {
    const double deviation = kind == Spread::variance ? std::sqrt(spread) : spread;
    if (!(deviation >= 1 / highest && deviation <= highest &&
          std::abs(*first++) <= kLargestOffset * deviation)) {
      return true;
    }
  }
  return false;
}

bool norm_is_doubtful(const Tensor& norm, double p) {
  const double largest_power_log2 = 2 * std::log2(largest_squarable(norm.scalar_type()));
  const double log2_limit = largest_power_log2 / std::abs(p);
  const double highest = std::exp2(p == 2 ? log2_limit : std::min(log2_limit, kLargestRootLog2));
  return !magnitudes_within(norm, 1 / highest, highest);
}

}  // namespace

Tensor over_merged_dims(c10::function_ref<Tensor(const Tensor&, Lanes)> reduce, const Tensor& t,
                        IntArrayRef dims, bool keepdim) {
  const auto is_reduced = at::dim_list_to_bitset(dims, t.dim());
  std::vector<int64_t> order(t.dim());
  std::iota(order.begin(), order.end(), 0);
  const auto reduced =
      std::ranges::stable_partition(order, [&](int64_t dim) { return !is_reduced[dim]; });
  const int64_t kept = t.dim() - std::ssize(reduced);
  const Tensor result = reduce(t.permute(order).flatten(kept), {.dim = kept});
  std::vector<int64_t> shape = t.sizes().vec();
  for (const int64_t dim : reduced) {
    shape[dim] = 1;
  }
  return keepdim ? at::_unsafe_view(result, shape) : result;
}

Tensor sum_in_range(const Tensor& t, IntArrayRef dims, bool keepdim) {
  const auto plain = [&](const Tensor& x) { return at::sum(x, dims, keepdim); };
  const auto suspect = [](const Tensor& result, const Tensor& x) {
    return x.scalar_type() == at::kFloat &&
           result.numel() <= std::max(kSmallResult, x.numel() / kSmallResult) &&
           has_non_finite(result);
  };
  return recompute_in_f64(plain, suspect, plain, t);
}

Tensor mean_in_range(const Tensor& t, Lanes lanes) {
  const auto plain = [=](const Tensor& x) { return at::mean(x, lanes.dims(), lanes.keepdim); };
  const auto careful = [&](const Tensor& x) {
    return rescaled(plain, 1, x, largest_finite_magnitude(x, lanes));
  };
  const OverflowWatch watch;
  const auto suspect = [&](const Tensor& result, const Tensor& /*x*/) {
    return watch.overflowed_into(result);
  };
  return recompute_in_f64<AutocastOn::kNoDevice>(plain, suspect, careful, t);
}

Tensor spread_in_range(Spread kind, const Tensor& t, Lanes lanes, bool unbiased) {
  const bool squared = kind == Spread::variance;
  const auto plain = [=](const Tensor& x) {
    return squared ? at::var(x, lanes.dims(), unbiased, lanes.keepdim)
                   : at::std(x, lanes.dims(), unbiased, lanes.keepdim);
  };
  const auto careful = [&](const Tensor& x) {
    const Tensor near_zero = without_offset(x, lanes);
    return rescaled(plain, squared ? 2 : 1, near_zero, largest_finite_magnitude(near_zero, lanes));
  };
  const auto quick = [&](const Tensor& x) {
    return plain(without_offset_on_device(x, lanes.dims().value_or(IntArrayRef())).values);
  };
  const auto suspect = [&](const Tensor& result, const Tensor& x) {
    const auto is_doubtful =
        x.scalar_type() == at::kDouble ? spread_is_doubtful<double> : spread_is_doubtful<float>;
    return lanes.length(x) > 1 && is_doubtful(kind, result, x, lanes);
  };
  return recompute_in_f64<AutocastOn::kNoDevice>(quick, suspect, careful, t);
}

Tensor norm_in_range(const Tensor& t, double p, Lanes lanes) {
  const bool takes_powers = p != 0 && p != 1 && std::isfinite(p);
  const auto plain = [=](const Tensor& x) { return steady_vector_norm(x, p, lanes); };
  const auto careful = [&](const Tensor& x) {
    const auto dominant = p > 0 ? largest_finite_magnitude : smallest_nonzero_magnitude;
    return rescaled(plain, 1, x, dominant(x, lanes));
  };
  // Without a look, assume the worst of the uncommon orders: ordinary values overflow high ones.
  if (takes_powers && p != 2 && works_blind(t) && t.numel() > 0) {
    return under_autocast(t) ? careful(t) : in_f64(careful, t);
  }
  const auto suspect = [&](const Tensor& result, const Tensor& /*x*/) {
    return takes_powers && norm_is_doubtful(result, p);
  };
  return recompute_in_f64(plain, suspect, careful, t);
}

Tensor cumsum_in_wider_type(const Tensor& t, int64_t dim) {
  // The CPU's kernel adds f32 in f64 already.
  const int64_t terms = t.is_cpu() ? 0 : Lanes{dim}.length(t);
  return widen_long_sum(terms, [&](const Tensor& x) { return at::cumsum(x, dim); }, t);
}

Tensor logsumexp_with_normalised_gradient(const Tensor& t, int64_t dim, bool keepdim) {
  const auto body = [&](const Tensor& x) {
    if (!workarounds_enabled() || !x.requires_grad() || x.numel() == 0) {
      return at::logsumexp(x, dim, keepdim);
    }
    // libtorch's own forward steps, left to autograd, which then divides by the sum.
    const Tensor peak = x.detach().amax(dim, /*keepdim=*/true).nan_to_num_(0, 0, 0);
    const Tensor total = (x - peak).exp_().sum(dim, keepdim);
    return total.log() + peak.reshape(total.sizes());
  };
  return widen_half(body, t);
}

Tensor select_without_wait(UnaryFunction select, const Tensor& t) {
  if (!works_blind(t) || t.is_cuda()) {
    return select(t);
  }
  const Tensor chosen = select(t.detach());
  const auto share_among_ties = [chosen](const Tensor& g, const Tensor& x) {
    const Tensor ties = (x == chosen) | (x.isnan() & chosen.isnan());
    return at::where(ties, g / ties.sum(), 0);
  };
  return with_gradient([&](const Tensor& /*x*/) { return chosen.clone(); }, share_among_ties, t);
}

std::tuple<Tensor, Tensor> median_within_bounds(const Tensor& t, int64_t dim, bool keepdim) {
  const bool expanded = t.dim() > 0 && t.stride(dim) == 0;
  return at::median(expanded && workarounds_enabled() ? t.contiguous() : t, dim, keepdim);
}

}  // namespace assay::ops::workarounds
