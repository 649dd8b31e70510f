#pragma once

// A tensor handle is a TensorImpl pointer that owns one reference.

#include <assay/assay.h>

#include <atomic>

#include "ops/types.hpp"

namespace assay::ops {

inline std::atomic<int64_t> live_handles{0};

/// Gives the caller a handle, which is null for an undefined tensor.
inline AssayTensor make_handle(Tensor tensor) noexcept {
  if (!tensor.defined()) {
    return nullptr;
  }
  live_handles.fetch_add(1, std::memory_order_relaxed);
  return reinterpret_cast<AssayTensor>(tensor.unsafeReleaseTensorImpl());
}

/// Drops the reference of the handle that `borrowed` was read from.
inline void release_handle(const Tensor& borrowed) {
  if (borrowed.defined()) {
    live_handles.fetch_sub(1, std::memory_order_relaxed);
    c10::raw::intrusive_ptr::decref(borrowed.unsafeGetTensorImpl());
  }
}

/// A handle seen as a Tensor, undefined if it is null. The reference count is not touched.
class BorrowedTensor {
 public:
  explicit BorrowedTensor(AssayTensor handle)
      : tensor_(handle != nullptr ? Tensor(Impl::reclaim(reinterpret_cast<at::TensorImpl*>(handle)))
                                  : Tensor()) {}
  BorrowedTensor(const BorrowedTensor&) = delete;
  BorrowedTensor& operator=(const BorrowedTensor&) = delete;
  ~BorrowedTensor() { tensor_.unsafeReleaseTensorImpl(); }

  operator const Tensor&() const { return tensor_; }

 private:
  using Impl = c10::intrusive_ptr<at::TensorImpl, at::UndefinedTensorImpl>;

  Tensor tensor_;
};

/// Non-null handles seen as Tensors, in the caller's own array.
inline TensorList borrow_tensors(at::ArrayRef<AssayTensor> handles) {
  static_assert(sizeof(Tensor) == sizeof(AssayTensor), "a Tensor is just its TensorImpl pointer");
  return {reinterpret_cast<const Tensor*>(handles.data()), handles.size()};
}

}  // namespace assay::ops
