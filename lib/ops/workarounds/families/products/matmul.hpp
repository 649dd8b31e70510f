#pragma once

// Matrix products whose long sums do not drift. BLAS splits them into blocks by itself, unless the
// result has only a few rows or columns.

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Whether `at::matmul(a, b)`, or a gradient of it, would add too many terms in a row.
bool product_drifts(const Tensor& a, const Tensor& b);

/// `factor` a b, for f32 or f64 in the shapes of `matmul`. In both directions, long sums are split
/// and a small factor is applied before they can overflow.
Tensor careful_product(const Tensor& a, const Tensor& b, double factor = 1);

}  // namespace assay::ops::workarounds
