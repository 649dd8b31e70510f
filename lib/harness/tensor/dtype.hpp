#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace assay::harness {

/// The values are the C ABI's codes.
enum class DType : std::uint8_t { i32 = 3, i64 = 4, f16 = 5, f32 = 6, f64 = 7, bf16 = 15 };

inline constexpr std::array kAllDTypes = {DType::f16, DType::bf16, DType::f32,
                                          DType::f64, DType::i32,  DType::i64};

struct DTypeInfo {
  std::string_view name;
  std::size_t item_size;
  /// Bits of the significand with its leading one, or of an integer's magnitude.
  int digits;
  double largest;
  /// Zero for integers.
  double smallest_normal;
};

/// By the dtype's code.
inline constexpr auto kDTypeInfos = [] {
  std::array<DTypeInfo, static_cast<std::size_t>(DType::bf16) + 1> infos{};
  const auto add = [&](DType dtype, DTypeInfo info) {
    infos.at(static_cast<std::size_t>(dtype)) = info;
  };
  add(DType::f16, {"f16", 2, 11, 65504.0, 0x1p-14});
  add(DType::bf16, {"bf16", 2, 8, 0x1.fep127, 0x1p-126});
  add(DType::f32, {"f32", 4, 24, 0x1.fffffep127, 0x1p-126});
  add(DType::f64, {"f64", 8, 53, 0x1.fffffffffffffp1023, 0x1p-1022});
  add(DType::i32, {"i32", 4, 31, 0x1p31 - 1, 0});
  add(DType::i64, {"i64", 8, 63, 0x1p63, 0});
  return infos;
}();

constexpr const DTypeInfo& info(DType dtype) {
  return kDTypeInfos[static_cast<std::size_t>(dtype)];
}

std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
std::optional<DType> dtype_with_code(std::int64_t code);

constexpr bool is_float(DType dtype) { return dtype != DType::i32 && dtype != DType::i64; }
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

/// The distance from `value` to the next larger magnitude of a floating dtype.
inline double ulp_at(DType dtype, double value) {
  constexpr std::uint64_t kExponentBits = 0x7ff0'0000'0000'0000;
  if (std::isnan(value)) {
    return value;
  }
  const DTypeInfo& type = info(dtype);
  const double magnitude = std::clamp(std::abs(value), type.smallest_normal, type.largest);
  // With its fraction cleared, a number is the power of two at or below it.
  const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) & kExponentBits);
  const auto eps = std::bit_cast<double>(static_cast<std::uint64_t>(1024 - type.digits) << 52);
  return power * eps;
}

/// The nearest value of a floating dtype, ties to even, rounded once.
inline double round_to(DType dtype, double value) {
  if (dtype == DType::f64 || !std::isfinite(value)) {
    return value;
  }
  if (dtype == DType::f32) {
    return static_cast<float>(value);
  }
  // A sum with this has no digit below the dtype's last.
  const double shift = ulp_at(dtype, value) * 0x1p52;
  const double rounded = std::copysign((std::abs(value) + shift) - shift, value);
  const bool overflows = std::abs(rounded) > info(dtype).largest;
  return overflows ? std::copysign(std::numeric_limits<double>::infinity(), value) : rounded;
}

}  // namespace assay::harness
