#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "harness/tensor/array.hpp"

// Loops over an array's elements that ask for its dtype only once.
namespace assay::harness {
namespace elements {

// A bf16 is the upper half of an f32.
inline constexpr int kBF16Shift = 16;
// The compiler converts f16 by a slow library call. But shifted into an f32, the bits of a finite
// f16's magnitude, subnormal or not, give its value divided by kF16Scale.
inline constexpr int kF16Shift = 13;
inline constexpr float kF16Scale = 0x1p112F;
inline constexpr std::uint16_t kF16Sign = 0x8000;
inline constexpr std::uint16_t kF16Infinity = 0x7c00;

template <class T>
T load(const std::uint8_t* bytes, std::int64_t index) {
  T value;
  std::memcpy(&value, bytes + (index * sizeof(T)), sizeof(T));
  return value;
}

template <class T>
void store(std::uint8_t* bytes, std::int64_t index, T value) {
  std::memcpy(bytes + (index * sizeof(T)), &value, sizeof(T));
}

inline std::uint16_t bf16_bits(double value) {
  const auto rounded = static_cast<float>(round_to(DType::bf16, value));
  return std::bit_cast<std::uint32_t>(rounded) >> kBF16Shift;
}

inline double bf16_value(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << kBF16Shift);
}

inline std::uint16_t f16_bits(double value) {
  const double rounded = round_to(DType::f16, value);
  if (!std::isfinite(rounded)) {
    return std::bit_cast<std::uint16_t>(static_cast<_Float16>(rounded));
  }
  const float scaled = static_cast<float>(std::abs(rounded)) / kF16Scale;
  const std::uint32_t sign = std::signbit(rounded) ? kF16Sign : 0;
  return sign | (std::bit_cast<std::uint32_t>(scaled) >> kF16Shift);
}

inline double f16_value(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & ~kF16Sign;
  if (magnitude >= kF16Infinity) {
    return static_cast<double>(std::bit_cast<_Float16>(bits));
  }
  const std::uint32_t sign = static_cast<std::uint32_t>(bits & kF16Sign) << kBF16Shift;
  return std::bit_cast<float>(sign | (magnitude << kF16Shift)) * kF16Scale;
}

/// An e5m2 is the upper half of an f16.
inline std::uint8_t e5m2_bits(double value) {
  return f16_bits(round_to(DType::f8e5m2, value)) >> 8;
}
inline double e5m2_value(std::uint8_t bits) { return f16_value(bits << 8); }

// Shifted into an f16, an e4m3's magnitude is divided by kE4M3Scale. It has no infinity.
inline constexpr int kE4M3Shift = 7;
inline constexpr double kE4M3Scale = 256;
inline constexpr std::uint8_t kE4M3NaN = 0x7f;

inline std::uint8_t e4m3_bits(double value) {
  const double rounded = round_to(DType::f8e4m3, value);
  if (!std::isfinite(rounded)) {
    return kE4M3NaN;
  }
  return (std::signbit(rounded) ? 0x80 : 0) |
         (f16_bits(std::abs(rounded) / kE4M3Scale) >> kE4M3Shift);
}

inline double e4m3_value(std::uint8_t bits) {
  const int magnitude = bits & kE4M3NaN;
  const double size = f16_value(magnitude << kE4M3Shift) * kE4M3Scale;
  return magnitude == kE4M3NaN ? std::nan("") : std::copysign(size, bits == magnitude ? 1 : -1);
}

}  // namespace elements

/// Calls `use` with a function that reads an element as a double.
template <class Use>
auto with_reader(const Array& array, Use use) {
  using namespace elements;
  const std::uint8_t* bytes = array.bytes.data();
  switch (array.dtype) {
    case DType::f16:
      return use([=](std::int64_t at) { return f16_value(load<std::uint16_t>(bytes, at)); });
    case DType::bf16:
      return use([=](std::int64_t at) { return bf16_value(load<std::uint16_t>(bytes, at)); });
    case DType::f32:
      return use([=](std::int64_t at) { return double{load<float>(bytes, at)}; });
    case DType::f64:
      return use([=](std::int64_t at) { return load<double>(bytes, at); });
    case DType::i32:
      return use([=](std::int64_t at) { return 1.0 * load<std::int32_t>(bytes, at); });
    case DType::u8:
    case DType::boolean:
      return use([=](std::int64_t at) { return 1.0 * bytes[at]; });
    case DType::i8:
      return use([=](std::int64_t at) { return 1.0 * load<std::int8_t>(bytes, at); });
    case DType::f8e4m3:
      return use([=](std::int64_t at) { return e4m3_value(bytes[at]); });
    case DType::f8e5m2:
      return use([=](std::int64_t at) { return e5m2_value(bytes[at]); });
    case DType::i64:
      break;
  }
  return use([=](std::int64_t at) { return static_cast<double>(load<std::int64_t>(bytes, at)); });
}

/// Calls `use` with a function that writes an element, as `Array::set` does.
template <class Use>
void with_writer(Array& array, Use use) {
  using namespace elements;
  std::uint8_t* bytes = array.bytes.data();
  const auto converting = [&](auto convert) {
    use([=](std::int64_t at, double value) { store(bytes, at, convert(value)); });
  };
  switch (array.dtype) {
    case DType::f16:
      return converting([](double value) { return f16_bits(value); });
    case DType::bf16:
      return converting([](double value) { return bf16_bits(value); });
    case DType::f32:
      return converting([](double value) { return static_cast<float>(value); });
    case DType::f64:
      return converting([](double value) { return value; });
    case DType::i32:
      return converting(
          [](double value) { return static_cast<std::int32_t>(static_cast<std::int64_t>(value)); });
    case DType::u8:
    case DType::i8:
      return converting(
          [](double value) { return static_cast<std::uint8_t>(static_cast<std::int64_t>(value)); });
    case DType::boolean:
      return converting([](double value) { return value != 0; });
    case DType::f8e4m3:
      return converting([](double value) { return e4m3_bits(value); });
    case DType::f8e5m2:
      return converting([](double value) { return e5m2_bits(value); });
    case DType::i64:
      return converting([](double value) { return static_cast<std::int64_t>(value); });
  }
}

template <class Visit>
void for_each_real(const Array& array, Visit visit) {
  with_reader(array, [&](auto read) {
    for (std::int64_t index = 0, size = array.size(); index < size; ++index) {
      visit(read(index));
    }
  });
}

/// Sets each element, in order, to what `next` returns.
template <class Next>
void generate_elements(Array& array, Next next) {
  with_writer(array, [&](auto write) {
    for (std::int64_t index = 0, size = array.size(); index < size; ++index) {
      write(index, next());
    }
  });
}

}  // namespace assay::harness
