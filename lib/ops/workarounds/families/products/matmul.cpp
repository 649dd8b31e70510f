#include "ops/workarounds/families/products/matmul.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/workarounds/mechanisms/long_sums.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"

namespace assay::ops::workarounds {
namespace {

/// MKL's sums were seen to drift with a side of 8, and not with one of 16.
constexpr int64_t kShortestBlockedSide = 32;
constexpr int64_t kBlock = 256;

bool sum_drifts(int64_t terms, int64_t rows, int64_t columns) {
  return terms > kLongestPlainSum && std::min(rows, columns) < kShortestBlockedSide;
}

/// The blocks are one more batch dim, which `sum` adds up pairwise.
Tensor product_in_blocks(const Tensor& a, const Tensor& b) {
  if (!sum_drifts(a.size(-1), a.size(-2), b.size(-1))) {
    return at::matmul(a, b);
  }
  const int64_t blocks = a.size(-1) / kBlock;
  const int64_t split = blocks * kBlock;
  const Tensor left = a.narrow(-1, 0, split).unflatten(-1, {blocks, kBlock}).transpose(-2, -3);
  const Tensor right = b.narrow(-2, 0, split).unflatten(-2, {blocks, kBlock});
  return at::matmul(left, right).sum(-3) + at::matmul(a.slice(-1, split), b.slice(-2, split));
}

Tensor scaled_product(const Tensor& a, const Tensor& b, double factor) {
  if (factor == 1) {
    return product_in_blocks(a, b);
  }
  const auto scale_last = [&] { return product_in_blocks(a, b).mul_(factor); };
  const auto scale_first = [&] { return product_in_blocks(a * factor, b); };
  return std::abs(factor) < 1 ? recompute_non_finite(scale_last, scale_first) : scale_last();
}

}  // namespace

bool product_drifts(const Tensor& a, const Tensor& b) {
  const bool is_long = a.numel() > kLongestPlainSum || b.numel() > kLongestPlainSum;
  if (!is_long || !workarounds_enabled() || a.dim() == 0 || b.dim() == 0 || is_half(a) ||
      !a.is_floating_point() || a.dtype() != b.dtype() || under_autocast(a)) {
    return false;
  }
  const int64_t inner = a.size(-1);
  if (inner == 0 || inner != b.size(b.dim() == 1 ? 0 : -2)) {
    return false;
  }
  const int64_t rows = a.dim() == 1 ? 1 : a.size(-2);
  const int64_t columns = b.dim() == 1 ? 1 : b.size(-1);
  // A batch against a single matrix may be taken as more rows or columns.
  const int64_t all_rows = b.numel() == inner * columns ? a.numel() / inner : rows;
  const int64_t all_columns = a.numel() == inner * rows ? b.numel() / inner : columns;
  return sum_drifts(inner, rows, columns) ||
         (is_differentiated(a) && sum_drifts(all_columns, rows, inner)) ||
         (is_differentiated(b) && sum_drifts(all_rows, inner, columns));
}

Tensor careful_product(const Tensor& a, const Tensor& b, double factor) {
  if (b.dim() == 1) {
    return careful_product(a, b.unsqueeze(-1), factor).squeeze(-1);
  }
  if (a.dim() == 1) {
    return careful_product(a.unsqueeze(0), b, factor).squeeze(-2);
  }
  // Otherwise each matrix of the batch would get a copy of b, and of its gradient.
  if (a.dim() > 2 && b.dim() == 2) {
    std::vector<int64_t> shape = a.sizes().vec();
    shape.back() = b.size(1);
    return careful_product(a.flatten(0, -2), b, factor).reshape(shape);
  }
  const auto of_a = [factor](const Tensor& g, const Tensor& /*left*/, const Tensor& right) {
    return scaled_product(g, right.mT(), factor);
  };
  const auto of_b = [factor](const Tensor& g, const Tensor& left, const Tensor& /*right*/) {
    return scaled_product(left.mT(), g, factor);
  };
  // A result that is a view could not be changed in place.
  const Tensor value = scaled_product(a.detach(), b.detach(), factor).variable_data();
  return with_gradients(value, a, of_a, b, of_b);
}

}  // namespace assay::ops::workarounds
