#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>

#include <cstring>
#include <vector>

#include "sim/device.hpp"

namespace assay::sim {

/// Lends device tensors to one call of a CPU kernel, as CPU tensors over the same bytes. The kernel
/// sees their strides, offsets and overlaps, and whatever it writes is written on the device.
class Loan {
 public:
  /// A tensor that is on the CPU already stays as it is.
  at::Tensor lend(const at::Tensor& t) {
    if (t.is_cpu()) {
      return t;
    }
    for (const Twins<at::Tensor>& twins : tensors_) {
      if (twins.device.is_same(t)) {
        return twins.host;
      }
    }
    tensors_.push_back({t, laid_out_like(t, lend(t.storage()), c10::DispatchKey::CPU)});
    return tensors_.back().host;
  }

  /// Repeats on the device what the kernel has done to sizes and storages.
  void settle() {
    for (const auto& [device, host] : storages_) {
      if (host.data() != host_address(device.data())) {
        device.set_data_ptr_noswap(upload(host));
        device.set_nbytes(host.nbytes());
      }
    }
    for (const auto& [device, host] : tensors_) {
      const c10::Storage storage = to_device(host.storage());
      if (!storage.is_alias_of(device.storage())) {
        device.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
      }
      if (host.sizes() != device.sizes() || host.strides() != device.strides() ||
          host.storage_offset() != device.storage_offset()) {
        copy_layout(host, device);
      }
    }
  }

  /// A result of the kernel: a tensor that was lent, a view of one, or a new one, which is copied.
  at::Tensor to_device(const at::Tensor& result) {
    for (const Twins<at::Tensor>& twins : tensors_) {
      if (twins.host.is_same(result)) {
        return twins.device;
      }
    }
    // libtorch's lazy zeros have no bytes.
    const at::Tensor real = result._is_zerotensor() ? result.new_zeros(result.sizes()) : result;
    return laid_out_like(real, to_device(real.storage()), c10::DispatchKey::PrivateUse1);
  }

 private:
  template <class T>
  struct Twins {
    T device;
    T host;
  };

  static void copy_layout(const at::Tensor& from, const at::Tensor& to) {
    to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(),
                                                    from.storage_offset());
  }

  static at::Tensor laid_out_like(const at::Tensor& model, c10::Storage storage,
                                  c10::DispatchKey backend) {
    at::Tensor t = at::detail::make_tensor<c10::TensorImpl>(
        std::move(storage), c10::DispatchKeySet(backend), model.dtype());
    copy_layout(model, t);
    if (model.unsafeGetTensorImpl()->is_wrapped_number()) {
      t.unsafeGetTensorImpl()->set_wrapped_number(true);
    }
    return t;
  }

  static c10::DataPtr upload(const c10::Storage& host) {
    c10::DataPtr data = allocator()->allocate(host.nbytes());
    if (host.nbytes() > 0) {
      std::memcpy(host_address(data.get()), host.data(), host.nbytes());
    }
    return data;
  }

  c10::Storage lend(const c10::Storage& device) {
    for (const Twins<c10::Storage>& twins : storages_) {
      if (twins.device.is_alias_of(device)) {
        return twins.host;
      }
    }
    const c10::Storage host(c10::Storage::use_byte_size_t(), device.nbytes(),
                            c10::DataPtr(host_address(device.data()), c10::kCPU),
                            c10::GetCPUAllocator(), /*resizable=*/true);
    return storages_.emplace_back(Twins<c10::Storage>{device, host}).host;
  }

  c10::Storage to_device(const c10::Storage& host) {
    for (const Twins<c10::Storage>& twins : storages_) {
      if (twins.host.is_alias_of(host)) {
        return twins.device;
      }
    }
    const c10::Storage device(c10::Storage::use_byte_size_t(), host.nbytes(), upload(host),
                              allocator(), /*resizable=*/true);
    return storages_.emplace_back(Twins<c10::Storage>{device, host}).device;
  }

  std::vector<Twins<at::Tensor>> tensors_;
  std::vector<Twins<c10::Storage>> storages_;
};

}  // namespace assay::sim
