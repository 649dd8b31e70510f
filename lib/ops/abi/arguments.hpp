#pragma once

// Checks and converts the arguments of the generated entry points.

#include <cstddef>
#include <span>

#include "ops/abi/codes.hpp"
#include "ops/abi/handles.hpp"
#include "ops/checks/dtypes.hpp"
#include "ops/errors.hpp"

namespace assay::ops {

[[noreturn]] void refuse_null(Name name);
[[noreturn]] void refuse_length(int64_t length, const char* length_name);

/// Only an empty list may be null.
inline void check_list(const void* items, int64_t length, const char* name,
                       const char* length_name) {
  if (length < 0) [[unlikely]] {
    refuse_length(length, length_name);
  }
  if (length > 0 && items == nullptr) [[unlikely]] {
    refuse_null(name);
  }
}

bool read_flag(int flag, const char* name);

TensorList read_tensors(const AssayTensor* handles, int64_t length, const char* name,
                        const char* length_name);

template <class Pointee>
Pointee* non_null(Pointee* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]] {
    refuse_null(name);
  }
  return pointer;
}

inline BorrowedTensor read_tensor(AssayTensor handle, const char* name) {
  return BorrowedTensor(non_null(handle, name));
}

template <class Item>
at::ArrayRef<Item> read_list(const Item* items, int64_t length, const char* name,
                             const char* length_name) {
  check_list(items, length, name, length_name);
  return {items, static_cast<size_t>(length)};
}

inline std::span<char> read_buffer(char* buffer, int64_t length, const char* name,
                                   const char* length_name) {
  check_list(buffer, length, name, length_name);
  return {buffer, static_cast<size_t>(length)};
}

std::span<std::byte> read_bytes(void* data, int64_t length, const char* name,
                                const char* length_name);
std::span<const std::byte> read_bytes(const void* data, int64_t length, const char* name,
                                      const char* length_name);

}  // namespace assay::ops
