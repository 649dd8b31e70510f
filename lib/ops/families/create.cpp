#include "ops/workarounds/families/elementwise/create.hpp"

#include <cmath>
#include <cstring>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/movement/shape.hpp"
#include "ops/workarounds/families/movement/tensor.hpp"

namespace assay::ops {
namespace {

size_t byte_count(IntArrayRef shape, ScalarType dtype) {
  return check_sizes(shape, "shape") * c10::elementSize(dtype);
}

}  // namespace

Tensor zeros(IntArrayRef shape, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  return at::zeros(shape, at::dtype(dtype).device(device));
}

Tensor ones(IntArrayRef shape, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  return at::ones(shape, at::dtype(dtype).device(device));
}

Tensor empty(IntArrayRef shape, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  return at::empty(shape, at::dtype(dtype).device(device));
}

Tensor full(IntArrayRef shape, double value, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  return at::full(shape, workarounds::fill_value(dtype, value), at::dtype(dtype).device(device));
}

Tensor from_blob(const void* data, IntArrayRef shape, ScalarType dtype, Device device) {
  const size_t bytes = byte_count(shape, dtype);
  require(data != nullptr || bytes == 0, "expected data to be non-null but received NULL");
  const Tensor host = at::empty(shape, dtype);
  if (bytes > 0) {
    std::memcpy(host.mutable_data_ptr(), data, bytes);
  }
  return host.to(device);
}

Tensor from_bytes(std::span<const std::byte> data, IntArrayRef shape, ScalarType dtype,
                  Device device) {
  const size_t bytes = byte_count(shape, dtype);
  require(data.size() == bytes, "expected nbytes to be ", bytes, " for shape ", shape,
          " but received ", data.size());
  return ops::from_blob(data.data(), shape, dtype, device);
}

Tensor linspace(double start, double end, int64_t steps, ScalarType dtype, Device device) {
  check_sizes(steps, "steps");
  return workarounds::linspace(element_for(dtype, start, "start"), element_for(dtype, end, "end"),
                               steps, at::dtype(dtype).device(device));
}

Tensor arange(double start, double end, double step, ScalarType dtype, Device device) {
  const auto options = at::dtype(dtype).device(device);
  if (at::isFloatingType(dtype)) {
    return workarounds::arange(start, end, step, options);
  }
  require(step != 0, "expected step to be nonzero but received 0");
  // The end is excluded, so it may be fractional, or one past what the dtype holds.
  const double whole_end = step > 0 ? std::ceil(end) : std::floor(end);
  if (whole_end != start) {
    scalar_for(dtype, whole_end - std::copysign(1.0, step), "end");
  }
  return at::arange(scalar_for(dtype, start, "start"), scalar_for(at::kLong, whole_end, "end"),
                    scalar_for(at::kLong, step, "step"), options);
}

Tensor eye(int64_t n, ScalarType dtype, Device device) {
  check_sizes({n, n}, "n");
  return at::eye(n, at::dtype(dtype).device(device));
}

Tensor zeros_like(const Tensor& t) { return at::zeros_like(t); }
Tensor ones_like(const Tensor& t) { return at::ones_like(t); }

Tensor full_like(const Tensor& t, double value) {
  return at::full_like(t, workarounds::fill_value(t.scalar_type(), value));
}

Tensor one_hot(const Tensor& t, int64_t num_classes) {
  if (num_classes != -1) {
    check_positive(num_classes, "num_classes");
  }
  check_indices(t, num_classes == -1 ? kLargestExtent : num_classes, "t");
  return at::one_hot(t, num_classes).to(at::kFloat);
}

std::vector<Tensor> meshgrid(TensorList tensors) {
  check_not_empty(tensors, "tensors");
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    check_rank(tensors[i], 0, 1, {"tensors", i});
  }
  std::vector<Tensor> grids = at::meshgrid(tensors, "ij");
  for (Tensor& grid : grids) {
    grid = workarounds::summing_gradient_in_f32(grid);
  }
  return grids;
}

}  // namespace assay::ops
