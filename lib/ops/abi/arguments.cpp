#include "ops/abi/arguments.hpp"

namespace assay::ops {

void refuse_null(Name name) { refuse("expected ", name, " to be non-null but received NULL"); }

void refuse_length(int64_t length, const char* length_name) {
  refuse("expected ", length_name, " to be at least 0 but received ", length);
}

bool read_flag(int flag, const char* name) {
  require(flag == 0 || flag == 1, "expected ", name, " to be 0 or 1 but received ", flag);
  return flag == 1;
}

TensorList read_tensors(const AssayTensor* handles, int64_t length, const char* name,
                        const char* length_name) {
  const auto list = read_list(handles, length, name, length_name);
  for (int64_t i = 0; i < length; ++i) {
    if (list[i] == nullptr) {
      refuse_null({name, i});
    }
  }
  return borrow_tensors(list);
}

std::span<std::byte> read_bytes(void* data, int64_t length, const char* name,
                                const char* length_name) {
  check_list(data, length, name, length_name);
  return {static_cast<std::byte*>(data), static_cast<size_t>(length)};
}

std::span<const std::byte> read_bytes(const void* data, int64_t length, const char* name,
                                      const char* length_name) {
  check_list(data, length, name, length_name);
  return {static_cast<const std::byte*>(data), static_cast<size_t>(length)};
}

}  // namespace assay::ops
