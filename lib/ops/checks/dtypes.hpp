#pragma once

#include <array>

#include "ops/errors.hpp"
#include "ops/types.hpp"

namespace assay::ops {

inline constexpr std::array kDtypes{at::kHalf, at::kBFloat16,      at::kFloat,      at::kDouble,
                                    at::kInt,  at::kLong,          at::kByte,       at::kChar,
                                    at::kBool, at::kFloat8_e4m3fn, at::kFloat8_e5m2};

/// One bit for each ScalarType.
using DtypeSet = uint64_t;

constexpr DtypeSet dtype_bit(ScalarType dtype) { return DtypeSet{1} << static_cast<int>(dtype); }

inline constexpr DtypeSet kF16 = dtype_bit(at::kHalf);
inline constexpr DtypeSet kBf16 = dtype_bit(at::kBFloat16);
inline constexpr DtypeSet kF32 = dtype_bit(at::kFloat);
inline constexpr DtypeSet kF64 = dtype_bit(at::kDouble);
inline constexpr DtypeSet kI32 = dtype_bit(at::kInt);
inline constexpr DtypeSet kI64 = dtype_bit(at::kLong);
inline constexpr DtypeSet kU8 = dtype_bit(at::kByte);
inline constexpr DtypeSet kI8 = dtype_bit(at::kChar);
inline constexpr DtypeSet kBool = dtype_bit(at::kBool);
inline constexpr DtypeSet kF8e4m3 = dtype_bit(at::kFloat8_e4m3fn);
inline constexpr DtypeSet kF8e5m2 = dtype_bit(at::kFloat8_e5m2);
inline constexpr DtypeSet kFloats = kF16 | kBf16 | kF32 | kF64;
/// Those of indices.
inline constexpr DtypeSet kIntegers = kI32 | kI64;
inline constexpr DtypeSet kWholeNumbers = kIntegers | kU8 | kI8 | kBool;

const char* dtype_name(ScalarType dtype);

[[noreturn]] void refuse_dtype(ScalarType dtype, DtypeSet allowed, Name name);

inline void check_dtype(ScalarType dtype, DtypeSet allowed, Name name) {
  if ((dtype_bit(dtype) & allowed) == 0) [[unlikely]] {
    refuse_dtype(dtype, allowed, name);
  }
}

inline void check_dtype(const Tensor& t, DtypeSet allowed, Name name) {
  check_dtype(t.scalar_type(), allowed, name);
}

void check_dtype(TensorList tensors, DtypeSet allowed, Name name);

inline bool is_half(const Tensor& t) { return (dtype_bit(t.scalar_type()) & (kF16 | kBf16)) != 0; }

/// Whether autocast is on for the device of `t`, and so decides the dtypes of a call.
bool under_autocast(const Tensor& t);

/// As in flodl, truth is 0 or 1 in the dtype of `like`, or in f32 if that is not floating.
inline Tensor as_mask(const Tensor& truth, const Tensor& like) {
  return truth.to(like.is_floating_point() ? like.scalar_type() : at::kFloat);
}

/// `value` as an operand for `dtype`. For an integer dtype it must be whole and in range.
Scalar scalar_for(ScalarType dtype, double value, Name name);

/// As `scalar_for`, for a value that is stored: a finite one must not overflow a float dtype.
Scalar element_for(ScalarType dtype, double value, Name name);

/// Refuses a whole number outside the run of consecutive ones that `dtype` holds.
void check_counts_to(ScalarType dtype, int64_t value, Name name);

}  // namespace assay::ops
