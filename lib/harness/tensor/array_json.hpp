#pragma once

#include <cstdint>
#include <vector>

#include "harness/support/field.hpp"
#include "harness/tensor/array.hpp"

namespace assay::harness {

/// How a tensor's `data` is written: as numbers for people, or as bytes for MessagePack.
enum class Encoding : std::uint8_t { text, binary };

DType dtype_from_json(const Field& field);
Shape shape_from_json(const Field& field);

/// The numbers of a list, nested or not; a lone number counts as a list of one.
std::vector<Field> flatten_numbers(const Field& field);

/// Reads `dtype`, `shape` and `data`, in either encoding. Without a shape the array is flat.
Array array_from_json(const Field& field);
Json array_to_json(const Array& array, Encoding encoding);

}  // namespace assay::harness
