#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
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

const DTypeInfo& info(DType dtype);
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
std::optional<DType> dtype_with_code(std::int64_t code);

constexpr bool is_float(DType dtype) { return dtype != DType::i32 && dtype != DType::i64; }
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

/// The distance from `value` to the next larger magnitude of a floating dtype.
double ulp_at(DType dtype, double value);

/// The nearest value of a floating dtype, ties to even, rounded once.
double round_to(DType dtype, double value);

}  // namespace assay::harness
