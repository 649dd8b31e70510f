#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// `index`, or a copy that is safe from the CPU's fast path for expanded indices, which gather,
/// scatter_add and the gradients share. It mishandles i32, and takes `t` to be no wider.
Tensor safe_index(const Tensor& t, const Tensor& index);

/// No lane of a gather's or scatter's `index` repeats a value more often than this.
int64_t most_repeats_along(const Tensor& index, int64_t dim);

/// No place is named more often than this by indices that broadcast together.
int64_t most_repeats_of(TensorList indices);

/// `add(t, terms)`, which adds up to `repeats` terms to one element, without drift.
Tensor add_terms(c10::function_ref<Tensor(const Tensor&, const Tensor&)> add, int64_t repeats,
                 const Tensor& t, const Tensor& terms);

/// What to copy into `part` for `src`: it is rounded once, and so is its gradient's sum.
Tensor source_for(const Tensor& part, const Tensor& src);

// The gradients of these three do not drift where an index repeats.
Tensor index_select(const Tensor& t, int64_t dim, const Tensor& index);
Tensor gather(const Tensor& t, int64_t dim, const Tensor& index);
Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx,
                 bool scale_grad_by_freq);

/// Sums are wide enough, a mean does not overflow on the way, and a maximum keeps NaN.
Tensor embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     int64_t mode);

}  // namespace assay::ops::workarounds
