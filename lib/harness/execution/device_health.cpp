#include "harness/execution/device_health.hpp"

namespace assay::harness {

std::optional<std::string> device_error(const Tensors& tensors) {
  if (tensors.device().type == DeviceType::cpu) {
    return std::nullopt;
  }
  try {
    (void)tensors.download(tensors.upload(Array::zeros(DType::f32, {1})).get());
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
  return std::nullopt;
}

}  // namespace assay::harness
