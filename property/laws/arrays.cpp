#include "property/laws/arrays.hpp"

#include <algorithm>
#include <cmath>

namespace assay::property::laws {
namespace {

constexpr double kSmallestTame = 0x1p-60;
constexpr double kLargestTame = 0x1p30;

}  // namespace

void require_shape(const Array& array, const Shape& shape) {
  if (array.shape != shape) {
    throw ShapeMismatch("got shape " + format_shape(array.shape) + ", want " + format_shape(shape));
  }
}

std::int64_t dim_of(const Shape& shape, std::int64_t dim) {
  const std::int64_t rank = std::ssize(shape);
  if (dim < -rank || dim >= rank) {
    throw ShapeMismatch("the shape " + format_shape(shape) + " has no dim " + std::to_string(dim));
  }
  return dim < 0 ? dim + rank : dim;
}

Operand gathered(const Array& source, const Integers& positions, Shape shape) {
  Operand result{Array::zeros(source.dtype, std::move(shape))};
  const std::int64_t available = source.size();
  for (std::int64_t index = 0; index < std::ssize(positions); ++index) {
    if (positions[index] >= available) {
      throw ShapeMismatch("the shape " + format_shape(source.shape) + " has too few elements");
    }
    result.copy_element(index, source, positions[index]);
  }
  return result;
}

Integers slice_positions(const Shape& shape, std::int64_t dim, std::int64_t index) {
  dim = dim_of(shape, dim);
  const Shape strides = row_major_strides(shape);
  Shape sliced = shape;
  sliced[dim] = 1;
  return storage_positions(sliced, {strides, index * strides[dim]});
}

Operand slice(const Array& source, std::int64_t dim, std::int64_t index) {
  Shape shape = source.shape;
  shape[dim_of(shape, dim)] = 1;
  return gathered(source, slice_positions(source.shape, dim, index), shape);
}

Integers broadcast_positions(const Shape& from, const Shape& to) {
  const Shape dense = row_major_strides(from);
  Shape strides(to.size(), 0);
  for (std::int64_t dim = -1; dim >= -std::ssize(from); --dim) {
    const std::int64_t own = dim_of(from, dim);
    strides[dim_of(to, dim)] = from[own] == 1 ? 0 : dense[own];
  }
  return storage_positions(to, {strides});
}

Operand converted(const Array& source, DType dtype) {
  if (source.dtype == dtype) {
    return {source};
  }
  if (is_float(source.dtype) && !is_float(dtype)) {
    throw ShapeMismatch("got a floating dtype, want an integer one");
  }
  Operand result{Array::zeros(dtype, source.shape)};
  for (std::int64_t index = 0; index < source.size(); ++index) {
    if (is_float(source.dtype)) {
      result.set(index, source.real(index));
    } else {
      result.set_integer(index, source.integer(index));
    }
  }
  return result;
}

DType working_dtype(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

Case without_upstream(Case test) {
  test.upstream.clear();
  return test;
}

bool has_empty_tensor(const Case& test) {
  return std::ranges::any_of(operands_of(test),
                             [](const auto& named) { return named.operand->size() == 0; });
}

bool is_tame(const Case& test) {
  const auto is_moderate = [](double value) {
    return value == 0 || (std::abs(value) >= kSmallestTame && std::abs(value) <= kLargestTame);
  };
  return std::ranges::all_of(operands_of(test), [&](const auto& named) {
    return std::ranges::all_of(named.operand->reals(), is_moderate);
  });
}

}  // namespace assay::property::laws
