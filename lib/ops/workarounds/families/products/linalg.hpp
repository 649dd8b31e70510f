#pragma once

#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {

/// `widen_half` for matrix products. CUDA keeps its halves, which the tensor cores need.
template <class Body, class... Rest>
auto widen_half_product(const Body& body, const Tensor& first, const Rest&... rest) {
  return first.is_cuda() ? body(first, rest...)
                         : widen_half<AutocastOn::kEveryDevice>(body, first, rest...);
}

/// Whether `t` holds integers on a device. CUDA has no matrix product for them.
bool lacks_product_kernel(const Tensor& t);

/// `matmul` from elementwise products, for factors whose shapes have been checked.
Tensor integer_matmul(const Tensor& a, const Tensor& b);

/// Halves are rounded once, and long sums do not drift. So too in `addmm` and `linear`.
Tensor matmul(const Tensor& a, const Tensor& b);

/// libtorch holds beta and alpha in f32 at most, and refuses or loses those outside its range.
/// Its product overflows before a small alpha scales it.
Tensor addmm(const Tensor& bias, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha);

/// Unless the input is a matrix, or it and the bias are contiguous, libtorch rounds a half product
/// before it adds the bias.
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias);

/// libtorch rounds halves between the two contractions, and refuses inputs of width 0.
Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias);

/// Distances from differences. Past 25 rows libtorch expands the square, which cancels. Its powers
/// also overflow, and for an infinite p it drops NaN and gives each tie the whole gradient.
Tensor cdist(const Tensor& x, const Tensor& y, double p);

/// libtorch's has the faults of its cdist, but for the expanded square.
Tensor pdist(const Tensor& t, double p);

/// libtorch differentiates a norm that eps has replaced, and its squares leave the dtype's range.
Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim, double eps);

}  // namespace assay::ops::workarounds
