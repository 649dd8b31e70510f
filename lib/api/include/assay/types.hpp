#pragma once

#include <assay/assay.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <stdexcept>

namespace assay {

/// What every function throws when it fails. The message starts with `[function]`, or with
/// `unsupported:` when the library lacks the function.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class DType : int {
  i32 = ASSAY_I32,
  i64 = ASSAY_I64,
  f16 = ASSAY_F16,
  f32 = ASSAY_F32,
  f64 = ASSAY_F64,
  bf16 = ASSAY_BF16,
  u8 = ASSAY_U8,
  i8 = ASSAY_I8,
  boolean = ASSAY_BOOL,
  f8e5m2 = ASSAY_F8E5M2,
  f8e4m3 = ASSAY_F8E4M3,
};

constexpr bool is_floating(DType dtype) {
  return dtype != DType::i32 && dtype != DType::i64 && dtype != DType::u8 && dtype != DType::i8 &&
         dtype != DType::boolean;
}

enum class DeviceType : int { cpu = ASSAY_CPU, cuda = ASSAY_CUDA, plugin = ASSAY_PLUGIN };

/// The default is the CPU.
struct Device {
  DeviceType type = DeviceType::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {DeviceType::cuda, index}; }
  static constexpr Device plugin(int index = 0) { return {DeviceType::plugin, index}; }

  bool operator==(const Device&) const = default;
};

/// A borrowed list argument: a contiguous range, or a braced list such as `{2, 3}`.
/// A braced list lasts until the end of the call, so do not keep a Span in a variable.
template <class T>
class Span : public std::span<const T> {
 public:
  using std::span<const T>::span;
  constexpr Span(std::span<const T> values) : std::span<const T>(values) {}
  constexpr Span(std::initializer_list<T> values)
      : std::span<const T>(values.begin(), values.size()) {}
};

/// The C++ types that are a dtype.
template <class T>
concept Element = std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> ||
                  std::same_as<T, float> || std::same_as<T, double>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::integral<T>) {
    return std::same_as<T, std::int32_t> ? DType::i32 : DType::i64;
  } else {
    return std::same_as<T, float> ? DType::f32 : DType::f64;
  }
}

}  // namespace assay
