#include "ops/workarounds/families/reductions/reduce.hpp"

#include <cmath>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/reductions/product.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops {
namespace {

using workarounds::Spread;

int64_t along(const Tensor& t, int64_t dim) { return check_dim(dim, t.dim(), "dim"); }

Tensor not_empty(const Tensor& t) {
  require(t.numel() > 0, "expected t to have an element but received shape ", t.sizes());
  return t;
}

IntArrayRef some_dims(const Tensor& t, IntArrayRef dims) {
  require(!dims.empty(), "expected dims to hold a dim but received an empty list");
  check_dims(dims, t.dim(), "dims");
  return dims;
}

}  // namespace

Tensor sum(const Tensor& t) { return workarounds::sum_in_range(t, {}, /*keepdim=*/false); }
Tensor mean(const Tensor& t) { return workarounds::mean_in_range(t, {}); }
Tensor prod(const Tensor& t) { return workarounds::product_in_range(t, {}); }
Tensor var(const Tensor& t) { return workarounds::spread_in_range(Spread::variance, t, {}); }
Tensor count_nonzero(const Tensor& t) { return at::count_nonzero(t); }
Tensor std_op(const Tensor& t) { return workarounds::spread_in_range(Spread::deviation, t, {}); }
Tensor norm(const Tensor& t) { return workarounds::norm_in_range(t, 2, {}); }
Tensor any(const Tensor& t) { return as_mask(at::any(t), t); }
Tensor all(const Tensor& t) { return as_mask(at::all(t), t); }

Tensor min(const Tensor& t) {
  return workarounds::select_without_wait([](const Tensor& x) { return x.min(); }, not_empty(t));
}

Tensor max(const Tensor& t) {
  return workarounds::select_without_wait([](const Tensor& x) { return x.max(); }, not_empty(t));
}

/// The median of no floats is NaN. Integers have no such value.
Tensor median(const Tensor& t) {
  return workarounds::select_without_wait([](const Tensor& x) { return x.median(); },
                                          t.is_floating_point() ? t : not_empty(t));
}

Tensor sum_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::sum_in_range(t, along(t, dim), keepdim);
}

Tensor mean_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::mean_in_range(t, {along(t, dim), keepdim});
}

Tensor prod_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::product_in_range(t, {along(t, dim), keepdim});
}

Tensor logsumexp(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::logsumexp_with_normalised_gradient(t, along(t, dim), keepdim);
}

Tensor min_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return std::get<0>(at::min(t, along(t, dim), keepdim));
}

Tensor max_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return std::get<0>(at::max(t, along(t, dim), keepdim));
}

Tensor argmax(const Tensor& t, int64_t dim, bool keepdim) {
  return at::argmax(t, along(t, dim), keepdim);
}

Tensor argmin(const Tensor& t, int64_t dim, bool keepdim) {
  return at::argmin(t, along(t, dim), keepdim);
}

Tensor var_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::spread_in_range(Spread::variance, t, {along(t, dim), keepdim});
}

Tensor std_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::spread_in_range(Spread::deviation, t, {along(t, dim), keepdim});
}

Tensor sum_dims(const Tensor& t, IntArrayRef dims, bool keepdim) {
  check_dims(dims, t.dim(), "dims");
  return workarounds::sum_in_range(t, dims, keepdim);
}

Tensor mean_dims(const Tensor& t, IntArrayRef dims, bool keepdim) {
  if (!workarounds::workarounds_enabled()) {
    return at::mean(t, some_dims(t, dims), keepdim);
  }
  return workarounds::over_merged_dims(workarounds::mean_in_range, t, some_dims(t, dims), keepdim);
}

Tensor var_dims(const Tensor& t, IntArrayRef dims, bool unbiased, bool keepdim) {
  if (!workarounds::workarounds_enabled()) {
    return at::var(t, some_dims(t, dims), unbiased, keepdim);
  }
  const auto variance = [unbiased](const Tensor& x, workarounds::Lanes lanes) {
    return workarounds::spread_in_range(Spread::variance, x, lanes, unbiased);
  };
  return workarounds::over_merged_dims(variance, t, some_dims(t, dims), keepdim);
}

Tensor amin(const Tensor& t, IntArrayRef dims, bool keepdim) {
  return workarounds::widen_half_for_gradient(
      [&](const Tensor& x) { return x.amin(some_dims(t, dims), keepdim); }, t);
}

Tensor amax(const Tensor& t, IntArrayRef dims, bool keepdim) {
  return workarounds::widen_half_for_gradient(
      [&](const Tensor& x) { return x.amax(some_dims(t, dims), keepdim); }, t);
}

Tensor any_dims(const Tensor& t, IntArrayRef dims, bool keepdim) {
  return as_mask(at::any(t, some_dims(t, dims), keepdim), t);
}

Tensor norm_p_dim(const Tensor& t, double p, int64_t dim, bool keepdim) {
  check_number(p, "p");
  const workarounds::Lanes lanes{along(t, dim), keepdim};
  require(lanes.length(t) > 0 || (p >= 0 && std::isfinite(p)),
          "expected t to have an element along dim for p = ", p, " but received shape ", t.sizes());
  return workarounds::norm_in_range(t, p, lanes);
}

std::tuple<Tensor, Tensor> median_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return workarounds::median_within_bounds(t, along(t, dim), keepdim);
}

Tensor count_nonzero_dim(const Tensor& t, int64_t dim) {
  return at::count_nonzero(t, IntArrayRef(along(t, dim)));
}

Tensor cumsum(const Tensor& t, int64_t dim) {
  return workarounds::cumsum_in_wider_type(t, along(t, dim));
}

Tensor cumprod(const Tensor& t, int64_t dim) {
  return workarounds::cumprod_without_division(t, along(t, dim));
}

}  // namespace assay::ops
