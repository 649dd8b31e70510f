#include "ops/workarounds/index.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "ops/workarounds/differentiated.hpp"
#include "ops/workarounds/tensor.hpp"
#include "ops/workarounds/widen_extreme.hpp"

namespace assay::ops::workarounds {
namespace {

enum BagMode : uint8_t { kSum, kMean, kMax };

Tensor plain_bags(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                  int64_t mode) {
  return std::get<0>(
      at::embedding_bag(weight, indices, offsets, /*scale_grad_by_freq=*/false, mode));
}

/// Indices into the rows that `indices` picks.
Tensor consecutive_like(const Tensor& indices) {
  return at::arange(indices.numel(), indices.options());
}

/// libtorch divides after summing. Means that overflowed are redone on scaled-down rows.
Tensor bag_means(const Tensor& weight, const Tensor& indices, const Tensor& offsets) {
  Tensor means = plain_bags(weight, indices, offsets, kMean);
  if (!may_inspect(means) || !has_non_finite(means)) {
    return means;
  }
  const auto scale = static_cast<double>(2 * std::bit_ceil<uint64_t>(indices.numel()));
  const Tensor rescaled = plain_bags(weight / scale, indices, offsets, kMean) * scale;
  return at::where(means.isfinite(), means, rescaled);
}

/// libtorch drops a NaN that is not the first in its bag.
Tensor bag_maxima(const Tensor& weight, const Tensor& indices, const Tensor& offsets) {
  Tensor maxima = plain_bags(weight, indices, offsets, kMax);
  const Tensor table = weight.detach();
  // Sums keep NaN, and cost a fraction of the maxima.
  if (may_inspect(table) && !has_non_finite(plain_bags(table, indices, offsets, kSum))) {
    return maxima;
  }
  const Tensor is_nan = table.index_select(0, indices).isnan().to(at::kFloat);
  const Tensor nan_counts = plain_bags(is_nan, consecutive_like(indices), offsets, kSum);
  return maxima.masked_fill(nan_counts > 0, std::numeric_limits<double>::quiet_NaN());
}

}  // namespace

Tensor safe_index(const Tensor& t, const Tensor& index) {
  if (!workarounds_enabled() || index.is_cuda()) {
    return index;
  }
  const bool narrower =
      t.dim() > 1 && index.dim() > 1 && index.sizes().slice(1) != t.sizes().slice(1);
  const bool expanded = std::ranges::count(index.strides(), 0) > 0;
  return (narrower && expanded ? index.contiguous() : index).to(at::kLong);
}

Tensor source_for(const Tensor& part, const Tensor& src) {
  Tensor source = rounding_once(src, part.scalar_type());
  if (src.numel() == part.numel() || !is_differentiated(src) || !workarounds_enabled()) {
    return source;
  }
  // A copy casts the gradient to the dtype of its source first, and then undoes the broadcast.
  return source.to(part.scalar_type() == at::kDouble ? at::kDouble : at::kFloat);
}

Tensor embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     int64_t mode) {
  if (!workarounds_enabled()) {
    return plain_bags(weight, indices, offsets, mode);
  }
  // Widen the rows in use rather than a large table. A gradient is as large as the table anyway.
  if (is_half(weight) && indices.numel() < weight.size(0) && !is_differentiated(weight)) {
    return workarounds::embedding_bag(weight.index_select(0, indices), consecutive_like(indices),
                                      offsets, mode);
  }
  const auto pool = [&](const Tensor& table) {
    if (mode == kSum) {
      return plain_bags(table, indices, offsets, kSum);
    }
    return mode == kMean ? bag_means(table, indices, offsets) : bag_maxima(table, indices, offsets);
  };
  return widen_half<AutocastOn::kNoDevice>(pool, weight);
}

}  // namespace assay::ops::workarounds
