#include "ops/workarounds/families/movement/index.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "ops/checks/checks.hpp"
#include "ops/workarounds/families/movement/shape.hpp"
#include "ops/workarounds/families/movement/tensor.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"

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

/// CUDA's backward pass of such a look-up launches an empty grid, which is an error.
bool reads_nothing(const Tensor& weight, const Tensor& indices) {
  return works_blind(weight) && (indices.numel() == 0 || weight.size(1) == 0);
}

/// Rows of zeros, as sums of no rows of `weight`, which so gets a gradient.
Tensor zero_rows(const Tensor& weight, std::vector<int64_t> shape) {
  shape.push_back(weight.size(1));
  const Tensor row = weight.narrow(0, 0, 0).sum(0, /*keepdim=*/false, weight.scalar_type());
  return row.expand(shape).clone(at::MemoryFormat::Contiguous);
}

/// `read(index)`, which lies along `dim` as `index` does along `index_dim`. No type is wider than
/// f64, so there each piece of an index with many `repeats` gets a gradient of its own.
Tensor read_without_drift(c10::function_ref<Tensor(const Tensor&)> read, int64_t dim,
                          const Tensor& index, int64_t index_dim,
                          c10::function_ref<int64_t()> repeats) {
  Tensor whole = read(index);
  if (whole.scalar_type() != at::kDouble || !whole.requires_grad() || !workarounds_enabled() ||
      repeats() <= kLongestCostlySum) {
    return summing_gradient_one_by_one(std::move(whole), repeats);
  }
  std::vector<Tensor> pieces;
  for (const Tensor& piece : index.split(kLongestCostlySum, index_dim)) {
    pieces.push_back(read(piece));
  }
  return at::cat(pieces, dim);
}

/// No bag is longer than this. Only the CPU reads the offsets.
int64_t longest_bag(const Tensor& indices, const Tensor& offsets) {
  if (indices.numel() <= kLongestPlainSum) {
    return indices.numel();
  }
  int64_t longest = 0;
  int64_t start = 0;
  for_each_host_index(offsets, [&](int64_t offset) {
    longest = std::max(longest, offset - start);
    start = offset;
  });
  return std::max(longest, indices.numel() - start);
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

int64_t most_repeats_along(const Tensor& index, int64_t dim) {
  // libtorch refuses an index of too few dims.
  if (dim < -index.dim() || dim >= index.dim() || index.numel() == 0) {
    return index.numel();
  }
  if (index.size(dim) <= kLongestSumOntoValue) {
    return index.size(dim);
  }
  Tensor lanes = index.movedim(dim, 0);
  for (int64_t other = 1; other < lanes.dim(); ++other) {
    if (lanes.stride(other) == 0) {
      lanes = lanes.narrow(other, 0, 1);
    }
  }
  return std::min(index.size(dim), most_repeats(lanes));
}

int64_t most_repeats_of(TensorList indices) {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Tensor& index : at::broadcast_tensors(indices)) {
    // A place has a negative number too.
    least = std::min({least, index.numel(), 2 * most_repeats(index)});
  }
  return least;
}

Tensor add_terms(c10::function_ref<Tensor(const Tensor&, const Tensor&)> add, int64_t repeats,
                 const Tensor& t, const Tensor& terms) {
  const auto add_apart = [&](const Tensor& base, const Tensor& widened) {
    if (repeats <= kLongestSumOntoValue || !base.is_floating_point() || !workarounds_enabled()) {
      return add(base, widened);
    }
    // Adding -0 changes no value, and no sign.
    return base + add(at::full_like(base, -0.0), widened);
  };
  return widen_long_sum<AutocastOn::kNoDevice>(repeats, add_apart, t, terms);
}

Tensor source_for(const Tensor& part, const Tensor& src) {
  Tensor source = rounding_once(src, part.scalar_type());
  if (src.numel() == part.numel() || !is_differentiated(src) || !workarounds_enabled()) {
    return source;
  }
  // A copy casts the gradient to the dtype of its source first, and then undoes the broadcast.
  return source.to(part.scalar_type() == at::kDouble ? at::kDouble : at::kFloat);
}

Tensor index_select(const Tensor& t, int64_t dim, const Tensor& index) {
  const auto read = [&](const Tensor& part) { return t.index_select(dim, part); };
  return read_without_drift(read, dim, index, 0, [&] { return most_repeats(index); });
}

Tensor gather(const Tensor& t, int64_t dim, const Tensor& index) {
  const auto read = [&](const Tensor& part) { return t.gather(dim, safe_index(t, part)); };
  return read_without_drift(read, dim, index, dim, [&] { return most_repeats_along(index, dim); });
}

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                 bool scale_grad_by_freq) {
  // Without indices, libtorch's second derivative cannot infer a shape.
  if (reads_nothing(weight, indices) || (workarounds_enabled() && indices.numel() == 0)) {
    return zero_rows(weight, indices.sizes().vec());
  }
  const auto look_up = [&](const Tensor& table) {
    return at::embedding(table, indices, padding_idx, scale_grad_by_freq);
  };
  // libtorch's second derivative forgets the frequencies.
  const auto scaled_gradient = [=](const Tensor& g, const Tensor& table) {
    const Tensor rows = indices.flatten();
    const Tensor uses = rows.new_zeros({table.size(0)}).index_add_(0, rows, at::ones_like(rows));
    const Tensor shares = g / uses.index_select(0, rows).view(indices.sizes()).unsqueeze(-1);
    return at::embedding_dense_backward(shares, indices, table.size(0), padding_idx,
                                        /*scale_grad_by_freq=*/false);
  };
  return summing_gradient_one_by_one(
      scale_grad_by_freq ? with_gradient(look_up, scaled_gradient, weight) : look_up(weight),
      [&] { return most_repeats(indices); });
}

Tensor embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     int64_t mode) {
  if (!workarounds_enabled()) {
    return plain_bags(weight, indices, offsets, mode);
  }
  if (reads_nothing(weight, indices)) {
    return zero_rows(weight, {offsets.numel()});
  }
  const int64_t terms = std::max(mode == kMax ? 1 : longest_bag(indices, offsets),
                                 is_differentiated(weight) ? most_repeats(indices) : 1);
  // Widen the rows in use rather than a large table. A gradient is as large as the table anyway.
  if ((is_half(weight) || drifts_in_f32(weight, terms)) && indices.numel() < weight.size(0) &&
      !is_differentiated(weight)) {
    return workarounds::embedding_bag(weight.index_select(0, indices), consecutive_like(indices),
                                      offsets, mode);
  }
  const auto pool = [&](const Tensor& table) {
    const auto bags = [&](const Tensor& rows) { return plain_bags(rows, indices, offsets, mode); };
    if (mode == kMax) {
      return bag_maxima(table, indices, offsets);
    }
    return mode == kMean ? recompute_overflowed_means(bags, table, indices.numel()) : bags(table);
  };
  return widen_long_sum<AutocastOn::kNoDevice>(terms, pool, weight);
}

}  // namespace assay::ops::workarounds
