#include "harness/tensor/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace assay::harness {
namespace {

constexpr std::uint64_t kExponentBits = 0x7ff0'0000'0000'0000;

template <class T>
constexpr DTypeInfo native_info(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  return {name, sizeof(T), Limits::digits, static_cast<double>(Limits::max()),
          Limits::is_integer ? 0.0 : static_cast<double>(Limits::min())};
}

constexpr DTypeInfo kF16{"f16", 2, 11, 65504.0, 0x1p-14};
constexpr DTypeInfo kBF16{"bf16", 2, 8, 0x1.fep127, 0x1p-126};
constexpr DTypeInfo kF32 = native_info<float>("f32");
constexpr DTypeInfo kF64 = native_info<double>("f64");
constexpr DTypeInfo kI32 = native_info<std::int32_t>("i32");
constexpr DTypeInfo kI64 = native_info<std::int64_t>("i64");

template <class Predicate>
std::optional<DType> find_dtype(Predicate matches) {
  const auto* found = std::ranges::find_if(kAllDTypes, matches);
  return found == kAllDTypes.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

const DTypeInfo& info(DType dtype) {
  switch (dtype) {
    case DType::f16:
      return kF16;
    case DType::bf16:
      return kBF16;
    case DType::f32:
      return kF32;
    case DType::f64:
      return kF64;
    case DType::i32:
      return kI32;
    case DType::i64:
      break;
  }
  return kI64;
}

std::string_view name_of(DType dtype) { return info(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  return find_dtype([&](DType dtype) { return name_of(dtype) == name; });
}

std::optional<DType> dtype_with_code(std::int64_t code) {
  return find_dtype([&](DType dtype) { return static_cast<std::int64_t>(dtype) == code; });
}

double ulp_at(DType dtype, double value) {
  if (std::isnan(value)) {
    return value;
  }
  const DTypeInfo& type = info(dtype);
  const double magnitude = std::clamp(std::abs(value), type.smallest_normal, type.largest);
  // With its fraction cleared, a number is the power of two at or below it.
  const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) & kExponentBits);
  return power / static_cast<double>(std::int64_t{1} << (type.digits - 1));
}

double round_to(DType dtype, double value) {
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
