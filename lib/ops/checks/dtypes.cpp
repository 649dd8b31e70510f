#include "ops/checks/dtypes.hpp"

#include <ATen/autocast_mode.h>

#include <cmath>
#include <limits>
#include <string>

namespace assay::ops {
namespace {

struct DtypeFacts {
  const char* name;
  int digits;
  double lowest;
  double largest;
};

template <class Element>
DtypeFacts facts_of(const char* name) {
  using Limits = std::numeric_limits<Element>;
  return {name, Limits::digits, static_cast<double>(Limits::lowest()),
          static_cast<double>(Limits::max())};
}

DtypeFacts facts(ScalarType dtype) {
  switch (dtype) {
    case at::kHalf:
      return facts_of<at::Half>("f16");
    case at::kBFloat16:
      return facts_of<at::BFloat16>("bf16");
    case at::kFloat:
      return facts_of<float>("f32");
    case at::kDouble:
      return facts_of<double>("f64");
    case at::kInt:
      return facts_of<int32_t>("i32");
    case at::kLong:
      return facts_of<int64_t>("i64");
    case at::kByte:
      return facts_of<uint8_t>("u8");
    case at::kChar:
      return facts_of<int8_t>("i8");
    case at::kBool:
      return facts_of<bool>("bool");
    case at::kFloat8_e4m3fn:
      return facts_of<at::Float8_e4m3fn>("f8e4m3");
    case at::kFloat8_e5m2:
      return facts_of<at::Float8_e5m2>("f8e5m2");
    default:
      refuse("expected a dtype of the ABI but received ", dtype);
  }
}

/// "f16, bf16 or f32"
std::string list_names(DtypeSet remaining) {
  std::string text;
  for (const ScalarType dtype : kDtypes) {
    if ((remaining & dtype_bit(dtype)) == 0) {
      continue;
    }
    remaining &= ~dtype_bit(dtype);
    if (!text.empty()) {
      text += remaining == 0 ? " or " : ", ";
    }
    text += dtype_name(dtype);
  }
  return text;
}

}  // namespace

const char* dtype_name(ScalarType dtype) { return facts(dtype).name; }

void refuse_dtype(ScalarType dtype, DtypeSet allowed, Name name) {
  refuse("expected ", name, " to be ", list_names(allowed), " but received ", dtype_name(dtype));
}

void check_dtype(TensorList tensors, DtypeSet allowed, Name name) {
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    check_dtype(tensors[i], allowed, {name.text, i});
  }
}

bool under_autocast(const Tensor& t) {
  return at::autocast::is_autocast_enabled(t.device().type());
}

Scalar scalar_for(ScalarType dtype, double value, Name name) {
  if (at::isFloatingType(dtype)) {
    return value;
  }
  const double limit = std::ldexp(1.0, facts(dtype).digits);
  require(value == std::trunc(value) && value >= facts(dtype).lowest && value < limit, "expected ",
          name, " to be a whole number that ", dtype_name(dtype), " can hold but received ", value);
  return static_cast<int64_t>(value);
}

Scalar element_for(ScalarType dtype, double value, Name name) {
  if (at::isFloatingType(dtype) && std::isfinite(value)) {
    require(std::abs(value) <= facts(dtype).largest, "expected ", name, " to be in the range of ",
            dtype_name(dtype), " but received ", value);
  }
  return scalar_for(dtype, value, name);
}

void check_counts_to(ScalarType dtype, int64_t value, Name name) {
  if (dtype == at::kLong) {
    return;
  }
  const int64_t limit = int64_t{1} << facts(dtype).digits;
  const int64_t highest = dtype == at::kInt ? limit - 1 : limit;
  require(value >= -limit && value <= highest, "expected ", name, " to be from ", -limit, " to ",
          highest, ", which ", dtype_name(dtype), " holds exactly, but received ", value);
}

}  // namespace assay::ops
