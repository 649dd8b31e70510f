#pragma once

/// For writing entries of a function table with the C++ header. They throw instead of returning a
/// message, which only the C++ header, their one caller, can take.

#include <assay/assay.hpp>
#include <span>
#include <vector>

namespace assay::e2e {

/// An argument, as a tensor with a handle of its own.
inline Tensor borrow(AssayTensor argument) {
  AssayTensor handle = nullptr;
  detail::call<&Api::shallow_clone>("shallow_clone", argument, &handle);
  return Tensor(handle);
}

inline std::vector<Tensor> borrow(const AssayTensor* arguments, int count) {
  std::vector<Tensor> tensors;
  for (AssayTensor argument : std::span(arguments, count)) {
    tensors.push_back(borrow(argument));
  }
  return tensors;
}

/// Hands a tensor to the caller, and returns success.
inline char* give(const Tensor& tensor, AssayTensor* result) {
  detail::call<&Api::shallow_clone>("shallow_clone", tensor.handle(), result);
  return nullptr;
}

}  // namespace assay::e2e
