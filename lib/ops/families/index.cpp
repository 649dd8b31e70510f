#include "ops/workarounds/families/movement/index.hpp"

#include <algorithm>
#include <optional>

#include "ops/checks/checks.hpp"
#include "ops/checks/explain.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/movement/scatter_reduce.hpp"
#include "ops/workarounds/families/movement/shape.hpp"
#include "ops/workarounds/families/movement/tensor.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops {
namespace {

void check_index_along(const Tensor& t, int64_t dim, const Tensor& index) {
  check_dim(dim, t.dim(), "dim");
  check_indices(index, t.dim() == 0 ? 1 : t.size(dim), "index");
}

/// `check_index_along`, but for values that libtorch's gather and scatters check as they read them.
/// Such an index is as large as the result, so it is read again only to explain a failure.
void check_elementwise_index(const Tensor& t, int64_t dim, const Tensor& index) {
  const bool kernel_checks_values =
      t.is_cpu() && t.numel() > 0 && index.is_contiguous() && index.scalar_type() == at::kLong;
  if (kernel_checks_values) {
    check_dim(dim, t.dim(), "dim");
  } else {
    check_index_along(t, dim, index);
  }
}

/// Refuses an index that reaches beyond `t` in any dim but `free_dim`. Rank 0 counts as one
/// element.
void check_index_within(const Tensor& index, const Tensor& t, std::optional<int64_t> free_dim,
                        Name name) {
  const Tensor positions = at::atleast_1d(index);
  const Tensor bounds = at::atleast_1d(t);
  require(positions.dim() == bounds.dim(), "expected index to have the rank of ", name, ", ",
          t.dim(), ", but received shape ", index.sizes());
  for (int64_t dim = 0; dim < bounds.dim(); ++dim) {
    require(dim == free_dim || positions.size(dim) <= bounds.size(dim), "expected index to fit in ",
            name, " of shape ", t.sizes(), " but received shape ", index.sizes());
  }
}

void explain_gather(const Tensor& t, int64_t dim, const Tensor& index) {
  check_index_along(t, dim, index);
  check_index_within(index, t, check_dim(dim, t.dim(), "dim"), "t");
}

void explain_scatter(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src) {
  explain_gather(t, dim, index);
  check_index_within(index, src, std::nullopt, "src");
}

/// The part of `src` that a scatter reads. libtorch's gradient fails on a larger one.
Tensor scattered_part(const Tensor& src, const Tensor& index) {
  Tensor part = src;
  for (int64_t dim = 0; dim < std::min(src.dim(), index.dim()); ++dim) {
    if (src.size(dim) > index.size(dim)) {
      part = part.narrow(dim, 0, index.size(dim));
    }
  }
  return part;
}

/// The indices of `t[...]`, with none for a dim that is taken whole.
c10::List<std::optional<Tensor>> subscripts(const Tensor& t, IntArrayRef dims, TensorList indices) {
  check_min_rank(t, 1, "t");
  check_not_empty(indices, "indices");
  require(dims.size() == indices.size(), "expected dims to have ", indices.size(),
          " entries but received ", dims);
  c10::List<std::optional<Tensor>> list;
  for (int64_t i = 0; i < std::ssize(dims); ++i) {
    const int64_t dim = check_dim(dims[i], t.dim(), {"dims", i});
    require(dim >= std::ssize(list), "expected dims to rise but received ", dims);
    check_dtype(indices[i], kIntegers, {"indices", i});
    check_min_rank(indices[i], 1, {"indices", i});
    for_each_host_index(indices[i], [&](int64_t index) {
      check_between(index, -t.size(dim), t.size(dim) - 1, {"indices", i});
    });
    list.resize(dim);
    list.push_back(indices[i]);
  }
  return list;
}

void check_offsets(const Tensor& offsets, int64_t index_count) {
  check_dtype(offsets, kIntegers, "offsets");
  check_rank(offsets, 1, 1, "offsets");
  std::optional<int64_t> previous;
  for_each_host_index(offsets, [&](int64_t offset) {
    require(previous ? offset >= *previous && offset <= index_count : offset == 0,
            "expected offsets to start at 0, never fall and stay within ", index_count,
            " but received ", offset);
    previous = offset;
  });
}

}  // namespace

Tensor index_select(const Tensor& t, int64_t dim, const Tensor& index) {
  check_rank(index, 0, 1, "index");
  check_index_along(t, dim, index);
  return workarounds::index_select(t, dim, index);
}

Tensor gather(const Tensor& t, int64_t dim, const Tensor& index) {
  check_elementwise_index(t, dim, index);
  return explaining_failure([&] { return workarounds::gather(t, dim, index); },
                            [&] { explain_gather(t, dim, index); });
}

Tensor index_add(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src) {
  check_index_along(t, dim, index);
  check_dtype(src, dtype_bit(t.scalar_type()), "src");
  const auto add = [&](const Tensor& base, const Tensor& terms) {
    return at::index_add(base, dim, index, terms);
  };
  return workarounds::add_terms(add, workarounds::most_repeats(index), t, src);
}

Tensor scatter(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src) {
  check_elementwise_index(t, dim, index);
  check_dtype(src, dtype_bit(t.scalar_type()), "src");
  const auto write = [&] {
    return at::scatter(t, dim, workarounds::safe_index(t, index), scattered_part(src, index));
  };
  return explaining_failure(write, [&] { explain_scatter(t, dim, index, src); });
}

Tensor scatter_add(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src) {
  check_elementwise_index(t, dim, index);
  check_dtype(src, dtype_bit(t.scalar_type()), "src");
  const auto add = [&](const Tensor& base, const Tensor& terms) {
    return at::scatter_add(base, dim, workarounds::safe_index(t, index), terms);
  };
  const auto add_widened = [&] {
    return workarounds::add_terms(add, workarounds::most_repeats_along(index, dim), t,
                                  scattered_part(src, index));
  };
  return explaining_failure(add_widened, [&] { explain_scatter(t, dim, index, src); });
}

Tensor scatter_value(const Tensor& t, int64_t dim, const Tensor& index, double value) {
  explain_gather(t, dim, index);
  return at::scatter(t, dim, workarounds::safe_index(t, index),
                     workarounds::fill_value(t.scalar_type(), value));
}

Tensor scatter_reduce(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src,
                      int64_t reduction, bool include_self) {
  check_between(reduction, 0, static_cast<int64_t>(workarounds::Combine::amin), "reduction");
  explain_gather(t, dim, index);
  check_dtype(src, dtype_bit(t.scalar_type()), "src");
  check_shape(src, index.sizes(), "src");
  return workarounds::scatter_reduce(t, dim, workarounds::safe_index(t, index), src,
                                     static_cast<workarounds::Combine>(reduction), include_self);
}

Tensor index_tensors(const Tensor& t, IntArrayRef dims, TensorList indices) {
  const auto places = subscripts(t, dims, indices);
  const int64_t repeats =
      workarounds::is_differentiated(t) ? workarounds::most_repeats_of(indices) : 1;
  return workarounds::widen_long_gradient<workarounds::AutocastOn::kNoDevice>(
      repeats, [&](const Tensor& x) { return at::index(x, places); }, t);
}

Tensor index_put(const Tensor& t, IntArrayRef dims, TensorList indices, const Tensor& values,
                 bool accumulate) {
  const auto places = subscripts(t, dims, indices);
  check_dtype(values, dtype_bit(t.scalar_type()), "values");
  const auto put = [&](const Tensor& base, const Tensor& terms) {
    return at::index_put(base, places, terms, accumulate);
  };
  if (accumulate) {
    return workarounds::add_terms(put, workarounds::most_repeats_of(indices), t, values);
  }
  return workarounds::is_differentiated(values) ? workarounds::widen_half(put, t, values)
                                                : put(t, values);
}

Tensor masked_scatter(const Tensor& t, const Tensor& mask, const Tensor& src) {
  check_dtype(src, dtype_bit(t.scalar_type()), "src");
  const auto write = [&](const Tensor& base, const Tensor& values) {
    return at::masked_scatter(base, mask.to(at::kBool), values);
  };
  return workarounds::is_differentiated(t) ? workarounds::widen_half(write, t, src) : write(t, src);
}

Tensor slice_scatter(const Tensor& input, const Tensor& src, int64_t dim, int64_t start,
                     int64_t end, int64_t step) {
  Tensor result = input.clone();
  const Tensor part = ops::slice(result, dim, start, end, step);
  check_like(src, part, "src");
  part.copy_(src);
  return result;
}

Tensor select_scatter(const Tensor& input, const Tensor& src, int64_t dim, int64_t index) {
  check_min_rank(input, 1, "input");
  check_dim(dim, input.dim(), "dim");
  check_between(index, -input.size(dim), input.size(dim) - 1, "index");
  Tensor result = input.clone();
  const Tensor part = result.select(dim, index);
  check_broadcasts_to(src, part.sizes(), "src");
  part.copy_(workarounds::source_for(part, src));
  return result;
}

Tensor narrow_scatter(const Tensor& input, const Tensor& src, int64_t dim, int64_t start) {
  check_min_rank(input, 1, "input");
  check_dim(dim, input.dim(), "dim");
  check_min_rank(src, dim < 0 ? -dim : dim + 1, "src");
  check_between(start, -input.size(dim), input.size(dim), "start");
  Tensor result = input.clone();
  const Tensor part = result.narrow(dim, start, src.size(dim));
  check_broadcasts_to(src, part.sizes(), "src");
  part.copy_(workarounds::source_for(part, src));
  return result;
}

Tensor masked_fill(const Tensor& t, const Tensor& mask, double value) {
  const Scalar fill = workarounds::fill_value(t.scalar_type(), value);
  return workarounds::summing_gradient_in_f32(at::masked_fill(t, mask.to(at::kBool), fill));
}

Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  const std::vector<Tensor> branches = workarounds::rounding_once({x, y});
  return workarounds::summing_gradient_in_f32(
      at::where(condition.to(at::kBool), branches[0], branches[1]));
}

Tensor nonzero(const Tensor& t) { return at::nonzero(t); }

Tensor embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     int64_t mode) {
  check_between(mode, 0, 2, "mode");
  check_rank(weight, 2, 2, "weight");
  check_rank(indices, 1, 1, "indices");
  check_indices(indices, weight.size(0), "indices");
  check_offsets(offsets, indices.numel());
  if (offsets.numel() == 0) {
    // libtorch reads the first offset even when there is no bag.
    return weight.narrow(0, 0, 0).clone();
  }
  return workarounds::embedding_bag(weight, indices, offsets, mode);
}

Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                 bool scale_grad_by_freq, bool sparse) {
  require(!sparse, "expected sparse to be 0 but received 1");
  check_rank(weight, 2, 2, "weight");
  check_between(padding_idx, -1, weight.size(0) - 1, "padding_idx");
  check_indices(indices, weight.size(0), "indices");
  return workarounds::embedding(weight, indices, padding_idx, scale_grad_by_freq);
}

}  // namespace assay::ops
