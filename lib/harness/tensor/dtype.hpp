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
enum class DType : std::uint8_t {
  u8 = 0,
  i8 = 1,
  i32 = 3,
  i64 = 4,
  f16 = 5,
  f32 = 6,
  f64 = 7,
  boolean = 11,
  bf16 = 15,
  f8e5m2 = 23,
  f8e4m3 = 24,
};

/// Those that a subject has unless it says otherwise. The others take one byte.
inline constexpr std::array kCommonDTypes = {DType::f16, DType::bf16, DType::f32,
                                             DType::f64, DType::i32,  DType::i64};
inline constexpr std::array kAllDTypes = {DType::f16,     DType::bf16,   DType::f32,   DType::f64,
                                          DType::i32,     DType::i64,    DType::u8,    DType::i8,
                                          DType::boolean, DType::f8e4m3, DType::f8e5m2};

struct DTypeInfo {
  std::string_view name;
  std::size_t item_size;
  /// Bits of the significand with its leading one, or of an integer's magnitude.
  int digits;
  double largest;
  /// Zero for integers.
  double smallest_normal;
  /// As safetensors spells it.
  std::string_view stored_name;
};

/// By the dtype's code.
inline constexpr auto kDTypeInfos = [] {
  std::array<DTypeInfo, static_cast<std::size_t>(DType::f8e4m3) + 1> infos{};
  const auto add = [&](DType dtype, DTypeInfo info) {
    infos.at(static_cast<std::size_t>(dtype)) = info;
  };
  add(DType::f16, {"f16", 2, 11, 65504.0, 0x1p-14, "F16"});
  add(DType::bf16, {"bf16", 2, 8, 0x1.fep127, 0x1p-126, "BF16"});
  add(DType::f32, {"f32", 4, 24, 0x1.fffffep127, 0x1p-126, "F32"});
  add(DType::f64, {"f64", 8, 53, 0x1.fffffffffffffp1023, 0x1p-1022, "F64"});
  add(DType::i32, {"i32", 4, 31, 0x1p31 - 1, 0, "I32"});
  add(DType::i64, {"i64", 8, 63, 0x1p63, 0, "I64"});
  add(DType::u8, {"u8", 1, 8, 255, 0, "U8"});
  add(DType::i8, {"i8", 1, 7, 127, 0, "I8"});
  add(DType::boolean, {"bool", 1, 1, 1, 0, "BOOL"});
  add(DType::f8e4m3, {"f8e4m3", 1, 4, 448, 0x1p-6, "F8_E4M3"});
  add(DType::f8e5m2, {"f8e5m2", 1, 3, 57344, 0x1p-14, "F8_E5M2"});
  return infos;
}();

constexpr const DTypeInfo& info(DType dtype) {
  return kDTypeInfos[static_cast<std::size_t>(dtype)];
}

std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
std::optional<DType> dtype_with_code(std::int64_t code);

constexpr bool is_float(DType dtype) { return info(dtype).smallest_normal > 0; }
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_common(DType dtype) { return info(dtype).item_size > 1; }
/// FP8 is only stored.
constexpr bool has_gradients(DType dtype) { return is_float(dtype) && is_common(dtype); }

/// The ends of an integer dtype, or of bool.
constexpr std::int64_t highest_integer(DType dtype) {
  return static_cast<std::int64_t>((std::uint64_t{1} << info(dtype).digits) - 1);
}
constexpr std::int64_t lowest_integer(DType dtype) {
  return dtype == DType::u8 || dtype == DType::boolean ? 0 : -highest_integer(dtype) - 1;
}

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

/// The nearest value of a floating dtype, ties to even, rounded once. An overflow is infinite, even
/// where the dtype stores that as NaN.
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
