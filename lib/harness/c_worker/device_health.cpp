#include "harness/c_worker/device_health.hpp"

namespace assay::harness {

std::optional<std::string> device_error(const Tensors& tensors) {
  const Device device = tensors.device();
  if (device.type == DeviceType::cpu) {
    return std::nullopt;
  }
  const Api& api = tensors.library().api();
  if (api.device_synchronize != nullptr) {
    // This brings out the errors of other streams. Its own error proves nothing, since a plug-in
    // need not support it: a lost device fails the round trip too.
    if (char* error = api.device_synchronize(static_cast<int>(device.type), device.index)) {
      api.free_string(error);
    }
  }
  try {
    (void)tensors.download(tensors.upload(Array::zeros(DType::f32, {1})).get());
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
  return std::nullopt;
}

}  // namespace assay::harness
