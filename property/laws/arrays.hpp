#pragma once

#include <stdexcept>

#include "harness/case/case.hpp"

// Host-side tensor handling, with which the laws make one case from another.
namespace assay::property::laws {

using namespace harness;

/// A tensor has another shape than a valid call and a sound subject would give it.
struct ShapeMismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws ShapeMismatch.
void require_shape(const Array& array, const Shape& shape);

/// `dim` counted from the front. Throws ShapeMismatch if there is no such dim.
std::int64_t dim_of(const Shape& shape, std::int64_t dim);

/// The elements at row-major `positions`, as a dense tensor.
Operand gathered(const Array& source, const Integers& positions, Shape shape);

/// The row-major positions of the elements whose coordinate along `dim` is `index`.
Integers slice_positions(const Shape& shape, std::int64_t dim, std::int64_t index);

/// Those elements, with `dim` kept at size 1.
Operand slice(const Array& source, std::int64_t dim, std::int64_t index);

/// For each element of a tensor of shape `to`, its position in one that broadcasts to it.
Integers broadcast_positions(const Shape& from, const Shape& to);

/// Rounds or wraps as a cast does. Not from a floating dtype to an integer one.
Operand converted(const Array& source, DType dtype);

/// f32 for the half types: what a composition works in, so that it rounds once, as a kernel does.
DType working_dtype(DType dtype);

Case without_upstream(Case test);

bool has_empty_tensor(const Case& test);

/// Whether all values are finite, and so moderate that f32 holds their squares.
bool is_tame(const Case& test);

}  // namespace assay::property::laws
