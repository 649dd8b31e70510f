#include "ops/checks/checks.hpp"

#include <ATen/ExpandUtils.h>
#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "ops/workarounds/loops/scans.hpp"

namespace assay::ops {
namespace {

// libtorch keeps sets of dims in 64 bits.
constexpr size_t kLargestRank = 64;
constexpr int64_t kMostElements = std::numeric_limits<int64_t>::max() / sizeof(double);

template <class Index>
void visit_values(const Tensor& dense, c10::function_ref<void(int64_t)> visit) {
  for (const Index value : std::span(dense.const_data_ptr<Index>(), dense.numel())) {
    visit(value);
  }
}

}  // namespace

void refuse_outside(int64_t value, int64_t lowest, int64_t highest, Name name) {
  refuse("expected ", name, " to be from ", lowest, " to ", highest, " but received ", value);
}

void check_between(IntArrayRef values, int64_t lowest, int64_t highest, Name name) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    check_between(values[i], lowest, highest, {name.text, i});
  }
}

void check_number(double value, Name name) {
  require(!std::isnan(value), "expected ", name, " to be a number but received NaN");
}

void check_not_negative(double value, Name name) {
  require(value >= 0, "expected ", name, " to be at least 0 but received ", value);
}

void check_probability(double value, Name name) {
  require(value >= 0 && value <= 1, "expected ", name, " to be from 0 to 1 but received ", value);
}

int64_t check_sizes(IntArrayRef sizes, const char* name) {
  require(sizes.size() <= kLargestRank, "expected ", name, " to have at most ", kLargestRank,
          " entries but received ", sizes.size());
  // Zeros are left out, because the strides of an empty tensor must not overflow either.
  int64_t product = 1;
  for (const int64_t size : sizes) {
    require(size >= 0, "expected ", name, " to have no negative size but received ", sizes);
    const bool overflows = c10::mul_overflows(product, std::max<int64_t>(size, 1), &product);
    require(!overflows && product <= kMostElements, "expected ", name,
            " to give a byte count that does not overflow but received ", sizes);
  }
  return c10::multiply_integers(sizes);
}

void check_dims(IntArrayRef dims, int64_t rank, const char* name) {
  for (int64_t i = 0; i < std::ssize(dims); ++i) {
    check_dim(dims[i], rank, {name, i});
  }
}

void check_not_empty(TensorList tensors, Name name) {
  require(!tensors.empty(), "expected ", name, " to hold a tensor but received an empty list");
}

void check_rank(const Tensor& t, int64_t lowest, int64_t highest, Name name) {
  if (!t.defined() || (t.dim() >= lowest && t.dim() <= highest)) {
    return;
  }
  const std::string ranks =
      lowest == highest ? c10::str(lowest) : c10::str(lowest, " to ", highest);
  refuse("expected ", name, " to have rank ", ranks, " but received shape ", t.sizes());
}

void check_min_rank(const Tensor& t, int64_t lowest, Name name) {
  if (t.defined() && t.dim() < lowest) {
    refuse("expected ", name, " to have rank ", lowest, " or more but received shape ", t.sizes());
  }
}

void check_shape(const Tensor& t, IntArrayRef shape, Name name) {
  if (t.defined() && t.sizes() != shape) {
    refuse("expected ", name, " to have shape ", shape, " but received ", t.sizes());
  }
}

void check_broadcasts_to(const Tensor& t, IntArrayRef shape, Name name) {
  if (t.defined() && !at::is_expandable_to(t.sizes(), shape)) {
    refuse("expected ", name, " to broadcast to ", shape, " but received ", t.sizes());
  }
}

void check_device(const Tensor& t, Device device, Name name) {
  if (t.defined() && t.device() != device) {
    refuse("expected ", name, " to be on ", device, " but received a tensor on ", t.device());
  }
}

void check_same_float(const Tensor& t, const Tensor& model, Name name) {
  if (t.defined() && t.scalar_type() != model.scalar_type()) {
    check_dtype(t, under_autocast(model) ? kFloats : dtype_bit(model.scalar_type()), name);
  }
}

void check_like(const Tensor& t, const Tensor& model, Name name) {
  if (t.defined()) {
    check_shape(t, model.sizes(), name);
    check_dtype(t, dtype_bit(model.scalar_type()), name);
    check_device(t, model.device(), name);
  }
}

void for_each_host_index(const Tensor& indices, c10::function_ref<void(int64_t)> visit) {
  if (!indices.is_cpu()) {
    return;
  }
  if (indices.scalar_type() == at::kInt) {
    visit_values<int32_t>(indices.contiguous(), visit);
  } else {
    visit_values<int64_t>(indices.contiguous(), visit);
  }
}

bool are_plainly_below(const Tensor& indices, int64_t size) {
  return indices.is_cpu() && indices.scalar_type() == at::kLong && indices.is_contiguous() &&
         loops::all_below(std::span(indices.const_data_ptr<int64_t>(), indices.numel()), size);
}

void check_indices(const Tensor& indices, int64_t size, Name name) {
  check_dtype(indices, kIntegers, name);
  if (are_plainly_below(indices, size)) {
    return;
  }
  for_each_host_index(indices, [&](int64_t index) {
    require(index >= 0 && index < size, "expected the values of ", name,
            " to be at least 0 and below ", size, " but received ", index);
  });
}

}  // namespace assay::ops
