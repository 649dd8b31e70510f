#include "harness/array.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

namespace assay::harness {
namespace {

// A bf16 is the upper half of an f32.
constexpr int kBF16Shift = 16;

template <class T>
T load(const Bytes& bytes, std::int64_t index) {
  T value;
  std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
  return value;
}

template <class T>
void store(Bytes& bytes, std::int64_t index, T value) {
  std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
}

std::uint16_t bf16_bits(double value) {
  const auto rounded = static_cast<float>(round_to(DType::bf16, value));
  return std::bit_cast<std::uint32_t>(rounded) >> kBF16Shift;
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::string format_shape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

Shape unravel(std::int64_t position, const Shape& shape) {
  Shape coordinates(shape.size());
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    coordinates[dim] = position % shape[dim];
    position /= shape[dim];
  }
  return coordinates;
}

Array Array::zeros(DType dtype, Shape shape) {
  Bytes bytes(element_count(shape) * info(dtype).item_size);
  return {dtype, std::move(shape), std::move(bytes)};
}

Array Array::of(DType dtype, Shape shape, std::span<const double> values) {
  Array array = zeros(dtype, std::move(shape));
  const std::int64_t count = array.size();
  for (std::int64_t index = 0; index < count; ++index) {
    array.set(index, values[index % values.size()]);
  }
  return array;
}

std::int64_t Array::size() const {
  return static_cast<std::int64_t>(bytes.size() / info(dtype).item_size);
}

double Array::real(std::int64_t index) const {
  switch (dtype) {
    case DType::f16:
      return static_cast<float>(load<_Float16>(bytes, index));
    case DType::bf16:
      return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(bytes, index)} << kBF16Shift);
    case DType::f32:
      return load<float>(bytes, index);
    case DType::f64:
      return load<double>(bytes, index);
    case DType::i32:
    case DType::i64:
      break;
  }
  return static_cast<double>(integer(index));
}

std::vector<double> Array::reals() const {
  std::vector<double> values(size());
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    values[index] = real(index);
  }
  return values;
}

std::int64_t Array::integer(std::int64_t index) const {
  return dtype == DType::i32 ? load<std::int32_t>(bytes, index) : load<std::int64_t>(bytes, index);
}

std::string Array::text(std::int64_t index) const {
  if (!is_float(dtype)) {
    return fmt::to_string(integer(index));
  }
  const double value = real(index);
  if (std::isnan(value)) {
    return "nan";
  }
  return dtype == DType::f64 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
}

void Array::set(std::int64_t index, double value) {
  switch (dtype) {
    case DType::f16:
      store(bytes, index, static_cast<_Float16>(value));
      break;
    case DType::bf16:
      store(bytes, index, bf16_bits(value));
      break;
    case DType::f32:
      store(bytes, index, static_cast<float>(value));
      break;
    case DType::f64:
      store(bytes, index, value);
      break;
    case DType::i32:
    case DType::i64:
      set_integer(index, static_cast<std::int64_t>(value));
      break;
  }
}

void Array::set_integer(std::int64_t index, std::int64_t value) {
  if (dtype == DType::i64) {
    store(bytes, index, value);
  } else if (dtype == DType::i32) {
    store(bytes, index, static_cast<std::int32_t>(value));
  } else {
    set(index, static_cast<double>(value));
  }
}

void Array::copy_element(std::int64_t index, const Array& source, std::int64_t source_index) {
  const std::size_t item_size = info(dtype).item_size;
  std::memmove(&bytes[index * item_size], &source.bytes[source_index * item_size], item_size);
}

}  // namespace assay::harness
