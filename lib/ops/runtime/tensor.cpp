#include "ops/workarounds/families/movement/tensor.hpp"

#include <ATen/core/grad_mode.h>

#include <cstring>

#include "ops/abi/codes.hpp"
#include "ops/abi/guard.hpp"
#include "ops/abi/handles.hpp"
#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {

void free_tensor(const Tensor& t) { release_handle(t); }
void free_string(char* s) { release_message(s); }
const char* last_error() { return recorded_error(); }
int64_t live_tensor_count() { return live_handles.load(std::memory_order_relaxed); }

Tensor shallow_clone(const Tensor& t) { return t; }
Tensor deep_clone(const Tensor& t) { return t.clone(); }

int64_t ndim(const Tensor& t) { return t.dim(); }
int64_t numel(const Tensor& t) { return t.numel(); }
ScalarType dtype(const Tensor& t) { return t.scalar_type(); }
int64_t device_type(const Tensor& t) { return device_type_code(t.device().type()); }
int64_t device_index(const Tensor& t) { return t.device().has_index() ? t.device().index() : 0; }

int64_t shape(const Tensor& t, int64_t dim) {
  check_min_rank(t, 1, "t");
  return t.size(check_dim(dim, t.dim(), "dim"));
}

int64_t stride(const Tensor& t, int64_t dim) {
  check_min_rank(t, 1, "t");
  return t.stride(check_dim(dim, t.dim(), "dim"));
}

int64_t storage_nbytes(const Tensor& t) {
  return static_cast<int64_t>(t.has_storage() ? t.storage().nbytes() : t.nbytes());
}

void copy_data(const Tensor& t, std::span<std::byte> buffer) {
  require(buffer.size() >= t.nbytes(), "expected buffer_bytes to be at least ", t.nbytes(),
          " but received ", buffer.size());
  if (t.numel() == 0) {
    return;
  }
  const at::NoGradGuard no_grad;
  // Autograd gives some gradients of zeros no memory.
  const Tensor host = t._is_zerotensor() ? at::zeros(t.sizes(), t.dtype()) : t.cpu().contiguous();
  std::memcpy(buffer.data(), host.const_data_ptr(), host.nbytes());
}

Tensor to_dtype(const Tensor& t, ScalarType dtype) {
  return workarounds::rounding_once(t, dtype).to(dtype);
}
Tensor contiguous(const Tensor& t) { return t.contiguous(); }
bool is_contiguous(const Tensor& t) { return t.is_contiguous(); }
bool is_channels_last(const Tensor& t) { return t.is_contiguous(at::MemoryFormat::ChannelsLast); }

Tensor to_channels_last(const Tensor& t) {
  check_rank(t, 4, 4, "t");
  return t.to(t.options().memory_format(at::MemoryFormat::ChannelsLast));
}

}  // namespace assay::ops
