#pragma once

#include <assay/detail/call.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace assay::inline ASSAY_API_MODE {

/// Shared ownership of a C handle, which the last copy gives to the library's `Release`.
template <class Handle, auto Release>
class Shared {
 public:
  /// Holds nothing: an optional argument left out, or an optional result that is absent.
  Shared() = default;

  /// Takes ownership of a handle from the C ABI, which may be null.
  template <std::same_as<Handle> Exact>  // A template, so that `{}` and 0 are never a handle.
  explicit Shared(Exact handle) {
    const auto release = detail::lookup<Release>();
    if (handle != nullptr) {
      handle_.reset(handle, [release](Handle owned) {
        if (detail::is_present(release)) {
          release(owned);
        }
      });
    }
  }

  bool defined() const { return handle_ != nullptr; }

  /// The C handle, borrowed.
  Handle handle() const { return handle_.get(); }

 private:
  std::shared_ptr<std::remove_pointer_t<Handle>> handle_;
};

/// The weights of an RNN, kept for `lstm_cached` or `gru_cached`.
using RnnParams = Shared<AssayRnnParams, &Api::rnn_params_free>;

/// Keeps a leaf's gradient accumulator alive.
using Accumulator = Shared<AssayAccumulator, &Api::grad_accumulator_delete>;

class Stream;

// The structs of functions with several results, such as `SortResult`.
#include <assay/detail/result_names.inc>

/// A tensor. Copies of this object share data and gradient, like copies of a pointer, so the
/// in-place methods are const too. `copy()` makes a tensor with data of its own.
class Tensor : public Shared<AssayTensor, &Api::free_tensor> {
 public:
  using Shared::Shared;

  /// The size of every dimension.
  std::vector<std::int64_t> shape() const;
  /// The stride of every dimension, in elements.
  std::vector<std::int64_t> strides() const;
  Device device() const;

  /// The elements in row-major order, from any dtype, layout and device. Floats are truncated
  /// to an integer T; a value that such a T cannot hold is an error.
  template <class T>
    requires std::is_arithmetic_v<T>
  std::vector<T> to_vector() const;

  /// The only element, converted as by `to_vector`.
  template <class T>
    requires std::is_arithmetic_v<T>
  T item() const;

#include <assay/detail/tensor_methods.inc>
};

namespace detail {

inline std::vector<AssayTensor> handles(Span<Tensor> tensors) {
  std::vector<AssayTensor> result;
  result.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    result.push_back(tensor.handle());
  }
  return result;
}

inline std::vector<Tensor> adopt(std::span<const AssayTensor> handles) {
  return {handles.begin(), handles.end()};
}

/// Takes ownership of a `tensor[]` result and of its array.
inline std::vector<Tensor> adopt(AssayTensor* items, int count) {
  const std::unique_ptr<AssayTensor, FreeString> array(items);
  return adopt({items, static_cast<std::size_t>(count)});
}

}  // namespace detail
}  // namespace assay::inline ASSAY_API_MODE
