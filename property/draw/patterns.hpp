#pragma once

#include <string>
#include <vector>

#include "property/draw/registry.hpp"

// Argument patterns that several families share. They take the names of tensors from the op's
// signature.
namespace assay::property {

/// The domains of arguments, by name. Those left out take any real number.
using Domains = std::map<std::string, Domain, std::less<>>;

/// Adds the op's doubles and flags that `args` lacks.
Arguments with_scalars(Draw& draw, Arguments args, Domains domains = {});

/// Shapes that broadcast together to `full`, or to a part of it.
std::vector<Shape> broadcast_shapes(Draw& draw, const Shape& full, std::size_t count);

/// `count` different dims of a tensor of this rank, in any order, as arguments.
Integers some_dims(Draw& draw, std::int64_t rank, std::int64_t count);

struct SliceBounds {
  /// `start`, `end` and `step`.
  Arguments arguments;
  std::int64_t length;
};

/// A slice of a dim of this size, as Python has it: its ends may be negative, or far outside.
SliceBounds slice_bounds(Draw& draw, std::int64_t size);

/// `front` followed by `back`.
Shape joined(Shape front, const Shape& back);

/// A tensor of given values, repeated to fill the shape.
Operand tensor_of(DType dtype, const Shape& shape, const Reals& values);

/// Zeros and ones.
Operand mask(Draw& draw, const Shape& shape, DType dtype);
/// Sets about half of the elements to zero.
void thin_out(Draw& draw, Operand& operand);

/// Values whose exponentials sum to 1 along `axis`.
Operand log_probabilities(Draw& draw, const Shape& shape, std::size_t axis);

/// Values that sum to 1 along `axis`, in every regime.
Operand probabilities(Draw& draw, const Shape& shape, std::size_t axis);

/// A double that is stored in the target's dtype, which it must not overflow. Integers truncate it.
double fill_value(Draw& draw, const Domain& domain = {});

}  // namespace assay::property
