#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/tensor/dtype.hpp"

namespace assay::harness {

using Shape = std::vector<std::int64_t>;
using Bytes = std::vector<std::uint8_t>;

std::int64_t element_count(const Shape& shape);

/// "[2,17]".
std::string format_shape(const Shape& shape);

/// The coordinates of the element at a row-major position.
Shape unravel(std::int64_t position, const Shape& shape);

/// Fills the bytes with copies of the first `period` of them.
void repeat_prefix(Bytes& bytes, std::size_t period);

/// A tensor's values on the host, in row-major order and in their own dtype.
struct Array {
  DType dtype = DType::f32;
  Shape shape;
  Bytes bytes;

  static Array zeros(DType dtype, Shape shape);
  /// `values` are converted as by `set`, and repeated to fill the shape.
  static Array of(DType dtype, Shape shape, std::span<const double> values);

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape); }

  [[nodiscard]] double real(std::int64_t index) const;
  [[nodiscard]] std::vector<double> reals() const;
  /// Exact where `real` is not: past 2^53. For integer dtypes only.
  [[nodiscard]] std::int64_t integer(std::int64_t index) const;
  /// The element as people read it, with enough digits to tell it from its neighbours.
  [[nodiscard]] std::string text(std::int64_t index) const;

  /// Rounds to nearest for a floating dtype and truncates for an integer one.
  void set(std::int64_t index, double value);
  void set_integer(std::int64_t index, std::int64_t value);
  /// Copies the bits of an element of an array of the same dtype.
  void copy_element(std::int64_t index, const Array& source, std::int64_t source_index);

  bool operator==(const Array&) const = default;
};

}  // namespace assay::harness
