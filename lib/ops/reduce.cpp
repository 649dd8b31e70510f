#include "ops/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

int64_t along(const Tensor& t, int64_t dim) { return check_dim(dim, t.dim(), "dim"); }

const Tensor& not_empty(const Tensor& t) {
  require(t.numel() > 0, "expected t to have an element but received shape ", t.sizes());
  return t;
}

}  // namespace

Tensor sum(const Tensor& t) { return at::sum(t); }
Tensor mean(const Tensor& t) { return at::mean(t); }
Tensor prod(const Tensor& t) { return at::prod(t); }
Tensor var(const Tensor& t) { return at::var(t); }
Tensor median(const Tensor& t) { return at::median(t); }
Tensor count_nonzero(const Tensor& t) { return at::count_nonzero(t); }
Tensor std_op(const Tensor& t) { return at::std(t); }
Tensor norm(const Tensor& t) { return at::linalg_vector_norm(t); }
Tensor min(const Tensor& t) { return at::min(not_empty(t)); }
Tensor max(const Tensor& t) { return at::max(not_empty(t)); }
Tensor any(const Tensor& t) { return as_mask(at::any(t), t); }
Tensor all(const Tensor& t) { return as_mask(at::all(t), t); }

Tensor sum_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return at::sum(t, along(t, dim), keepdim);
}

Tensor mean_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return at::mean(t, along(t, dim), keepdim);
}

Tensor prod_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return at::prod(t, along(t, dim), keepdim);
}

Tensor logsumexp(const Tensor& t, int64_t dim, bool keepdim) {
  return at::logsumexp(t, along(t, dim), keepdim);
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
  return at::var(t, along(t, dim), /*unbiased=*/true, keepdim);
}

Tensor std_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return at::std(t, along(t, dim), /*unbiased=*/true, keepdim);
}

Tensor sum_dims(const Tensor& t, IntArrayRef dims, bool keepdim) {
  check_dims(dims, t.dim(), "dims");
  return at::sum(t, dims, keepdim);
}

Tensor norm_p_dim(const Tensor& t, double p, int64_t dim, bool keepdim) {
  check_number(p, "p");
  return at::linalg_vector_norm(t, p, along(t, dim), keepdim);
}

std::tuple<Tensor, Tensor> median_dim(const Tensor& t, int64_t dim, bool keepdim) {
  return at::median(t, along(t, dim), keepdim);
}

Tensor count_nonzero_dim(const Tensor& t, int64_t dim) {
  return at::count_nonzero(t, IntArrayRef(along(t, dim)));
}

Tensor cumsum(const Tensor& t, int64_t dim) { return at::cumsum(t, along(t, dim)); }
Tensor cumprod(const Tensor& t, int64_t dim) { return at::cumprod(t, along(t, dim)); }

}  // namespace assay::ops
