#include "ops/abi/codes.hpp"

#include <assay/assay.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "ops/checks/dtypes.hpp"
#include "ops/errors.hpp"
#include "ops/gpu/require.hpp"

namespace assay::ops {

// The dtype codes are libtorch's own.
static_assert(ScalarType{ASSAY_I32} == at::kInt && ScalarType{ASSAY_I64} == at::kLong &&
              ScalarType{ASSAY_F16} == at::kHalf && ScalarType{ASSAY_BF16} == at::kBFloat16 &&
              ScalarType{ASSAY_F32} == at::kFloat && ScalarType{ASSAY_F64} == at::kDouble);
static_assert(ScalarType{ASSAY_U8} == at::kByte && ScalarType{ASSAY_I8} == at::kChar &&
              ScalarType{ASSAY_BOOL} == at::kBool && ScalarType{ASSAY_F8E5M2} == at::kFloat8_e5m2 &&
              ScalarType{ASSAY_F8E4M3} == at::kFloat8_e4m3fn);

ScalarType dtype_from_code(int code) {
  for (const ScalarType dtype : kDtypes) {
    if (dtype_code(dtype) == code) {
      return dtype;
    }
  }
  refuse("expected dtype to be 0, 1, 3 to 7, 11, 15, 23 or 24 but received ", code);
}

int dtype_code(ScalarType dtype) { return static_cast<int>(dtype); }

at::DeviceType device_type_from_code(int64_t code) {
  switch (code) {
    case ASSAY_CPU:
      return at::kCPU;
    case ASSAY_CUDA:
      return at::kCUDA;
    case ASSAY_PLUGIN:
      return at::kPrivateUse1;
    default:
      refuse("expected device_type to be 0 (cpu), 1 (cuda) or 2 (plug-in) but received ", code);
  }
}

int device_type_code(at::DeviceType type) {
  if (type == at::kCPU) {
    return ASSAY_CPU;
  }
  return type == at::kCUDA ? ASSAY_CUDA : ASSAY_PLUGIN;
}

int device_count(at::DeviceType type) {
  if (type == at::kCPU) {
    return 1;
  }
  if (type == at::kCUDA) {
    return at::detail::getCUDAHooks().deviceCount();
  }
  return c10::impl::hasDeviceGuardImpl(type) ? c10::impl::getDeviceGuardImpl(type)->deviceCount()
                                             : 0;
}

Device device_from_codes(int type, int index) {
  const at::DeviceType device_type = device_type_from_code(type);
  require(index >= 0, "expected device_index to be at least 0 but received ", index);
  if (device_type == at::kCUDA) {
    gpu::require_gpu();
  }
  const int count = device_count(device_type);
  if (count == 0) {
    throw Unsupported("device_type is 2 (plug-in) but no plug-in is loaded");
  }
  require(index < count, "expected device_index to be below ", count, " but received ", index);
  if (device_type == at::kCPU) {
    return at::kCPU;
  }
  return {device_type, static_cast<at::DeviceIndex>(index)};
}

}  // namespace assay::ops
