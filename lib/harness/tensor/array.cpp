#include "harness/tensor/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

namespace assay::harness {
namespace {

// A bf16 is the upper half of an f32.
constexpr int kBF16Shift = 16;
// The compiler converts f16 by a slow library call. But shifted into an f32, the bits of a finite
// f16's magnitude, subnormal or not, give its value divided by kF16Scale.
constexpr int kF16Shift = 13;
constexpr float kF16Scale = 0x1p112F;
constexpr std::uint16_t kF16Sign = 0x8000;
constexpr std::uint16_t kF16Infinity = 0x7c00;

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

double bf16_value(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << kBF16Shift);
}

std::uint16_t f16_bits(double value) {
  const double rounded = round_to(DType::f16, value);
  if (!std::isfinite(rounded)) {
    return std::bit_cast<std::uint16_t>(static_cast<_Float16>(rounded));
  }
  const float scaled = static_cast<float>(std::abs(rounded)) / kF16Scale;
  const std::uint32_t sign = std::signbit(rounded) ? kF16Sign : 0;
  return sign | (std::bit_cast<std::uint32_t>(scaled) >> kF16Shift);
}

double f16_value(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & ~kF16Sign;
  if (magnitude >= kF16Infinity) {
    return static_cast<double>(std::bit_cast<_Float16>(bits));
  }
  const std::uint32_t sign = static_cast<std::uint32_t>(bits & kF16Sign) << kBF16Shift;
  return std::bit_cast<float>(sign | (magnitude << kF16Shift)) * kF16Scale;
}

/// Calls `use` with a function that reads an element as a double, so that a loop inside `use`
/// does not ask for the dtype at every element.
template <class Use>
auto with_reader(const Array& array, Use use) {
  const Bytes& bytes = array.bytes;
  switch (array.dtype) {
    case DType::f16:
      return use([&](std::int64_t at) { return f16_value(load<std::uint16_t>(bytes, at)); });
    case DType::bf16:
      return use([&](std::int64_t at) { return bf16_value(load<std::uint16_t>(bytes, at)); });
    case DType::f32:
      return use([&](std::int64_t at) { return double{load<float>(bytes, at)}; });
    case DType::f64:
      return use([&](std::int64_t at) { return load<double>(bytes, at); });
    case DType::i32:
    case DType::i64:
      break;
  }
  return use([&](std::int64_t at) { return static_cast<double>(array.integer(at)); });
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

void repeat_prefix(Bytes& bytes, std::size_t period) {
  for (std::size_t filled = period; filled > 0 && filled < bytes.size(); filled *= 2) {
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, bytes.size() - filled));
  }
}

Array Array::zeros(DType dtype, Shape shape) {
  Bytes bytes(element_count(shape) * info(dtype).item_size);
  return {dtype, std::move(shape), std::move(bytes)};
}

Array Array::of(DType dtype, Shape shape, std::span<const double> values) {
  Array array = zeros(dtype, std::move(shape));
  const std::int64_t given = std::min<std::int64_t>(array.size(), std::ssize(values));
  for (std::int64_t index = 0; index < given; ++index) {
    array.set(index, values[index]);
  }
  repeat_prefix(array.bytes, given * info(dtype).item_size);
  return array;
}

std::int64_t Array::size() const {
  return static_cast<std::int64_t>(bytes.size() / info(dtype).item_size);
}

double Array::real(std::int64_t index) const {
  return with_reader(*this, [&](auto read) { return read(index); });
}

std::vector<double> Array::reals() const {
  std::vector<double> values(size());
  with_reader(*this, [&](auto read) {
    for (std::int64_t index = 0; index < std::ssize(values); ++index) {
      values[index] = read(index);
    }
  });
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
      store(bytes, index, f16_bits(value));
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
  if (is_half(dtype)) {
    store(bytes, index, load<std::uint16_t>(source.bytes, source_index));
  } else if (dtype == DType::f32 || dtype == DType::i32) {
    store(bytes, index, load<std::uint32_t>(source.bytes, source_index));
  } else {
    store(bytes, index, load<std::uint64_t>(source.bytes, source_index));
  }
}

}  // namespace assay::harness
