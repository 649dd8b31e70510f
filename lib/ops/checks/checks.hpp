#pragma once

// Argument checks that the families share. A check of an absent optional tensor passes.

#include <algorithm>
#include <limits>

#include "ops/checks/dtypes.hpp"
#include "ops/errors.hpp"
#include "ops/types.hpp"

namespace assay::ops {

/// Kernels hold strides, paddings and the like in 32 bits.
inline constexpr int64_t kLargestExtent = std::numeric_limits<int32_t>::max();

[[noreturn]] void refuse_outside(int64_t value, int64_t lowest, int64_t highest, Name name);

/// Both ends are included.
inline void check_between(int64_t value, int64_t lowest, int64_t highest, Name name) {
  if (value < lowest || value > highest) [[unlikely]] {
    refuse_outside(value, lowest, highest, name);
  }
}
void check_between(IntArrayRef values, int64_t lowest, int64_t highest, Name name);

/// For strides, dilations, kernel sizes, groups and factors, alone or in a list.
template <class Extents>
void check_positive(Extents extents, const char* name) {
  check_between(extents, 1, kLargestExtent, name);
}

template <class Extents>
void check_padding(Extents extents, const char* name) {
  check_between(extents, 0, kLargestExtent, name);
}

/// These three refuse NaN.
void check_number(double value, Name name);
void check_not_negative(double value, Name name);
void check_probability(double value, Name name);

/// Refuses negative sizes and a byte count that overflows. Returns the number of elements.
int64_t check_sizes(IntArrayRef sizes, const char* name);

/// Returns `dim` counted from the front. As in PyTorch, rank 0 has the dims -1 and 0.
inline int64_t check_dim(int64_t dim, int64_t rank, Name name) {
  const int64_t count = std::max<int64_t>(rank, 1);
  check_between(dim, -count, count - 1, name);
  return dim < 0 ? dim + count : dim;
}
void check_dims(IntArrayRef dims, int64_t rank, const char* name);

void check_not_empty(TensorList tensors, Name name);
void check_rank(const Tensor& t, int64_t lowest, int64_t highest, Name name);
void check_min_rank(const Tensor& t, int64_t lowest, Name name);
void check_shape(const Tensor& t, IntArrayRef shape, Name name);
void check_broadcasts_to(const Tensor& t, IntArrayRef shape, Name name);
void check_device(const Tensor& t, Device device, Name name);

/// The dtype of `model`, or any float dtype under autocast, which casts both.
void check_same_float(const Tensor& t, const Tensor& model, Name name);

/// The same shape, dtype and device as `model`.
void check_like(const Tensor& t, const Tensor& model, Name name);

/// Calls `visit` on each value of an i32 or i64 tensor on the CPU. Values on another device are
/// left to its kernels, because reading them would wait for it.
void for_each_host_index(const Tensor& indices, c10::function_ref<void(int64_t)> visit);

/// Whether one quick pass shows that all values are from 0 to `size` - 1. It takes contiguous i64
/// on the CPU, and is false for any other tensor.
bool are_plainly_below(const Tensor& indices, int64_t size);

/// An integer tensor whose values, if they are on the CPU, are from 0 to `size` - 1.
void check_indices(const Tensor& indices, int64_t size, Name name);

}  // namespace assay::ops
