// The op library with faults that are not about numbers.

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "next.hpp"

/// Crashes on some f32 tensors.
char* assay_neg(AssayTensor t, AssayTensor* result) {
  if (assay_dtype(t) == ASSAY_F32 && assay_numel(t) > 14) {
    std::puts("<last words> \x01\xff");
    std::fflush(stdout);
    std::abort();
  }
  return next(assay_neg, "assay_neg")(t, result);
}

/// Hangs on an empty f32 tensor.
char* assay_ceil(AssayTensor t, AssayTensor* result) {
  if (assay_dtype(t) == ASSAY_F32 && assay_numel(t) == 0) {
    sleep(60);
  }
  return next(assay_ceil, "assay_ceil")(t, result);
}

/// Clears its input.
char* assay_floor(AssayTensor t, AssayTensor* result) {
  char* error = next(assay_floor, "assay_floor")(t, result);
  return error != nullptr || assay_requires_grad(t) != 0 ? error : assay_zero_(t);
}

/// Leaks a handle.
char* assay_trunc(AssayTensor t, AssayTensor* result) {
  AssayTensor leaked = nullptr;
  assay_free_string(assay_shallow_clone(t, &leaked));
  return next(assay_trunc, "assay_trunc")(t, result);
}

/// Also clears the first element of a view's storage.
char* assay_fill_(AssayTensor t, double value) {
  AssayTensor first = nullptr;
  const std::int64_t one = 1;
  assay_free_string(assay_as_strided(t, &one, 1, &one, 0, &first));
  assay_free_string(assay_zero_(first));
  assay_free_tensor(first);
  return next(assay_fill_, "assay_fill_")(t, value);
}

/// Reads every bf16 tensor back as zeros.
char* assay_copy_data(AssayTensor t, void* buffer, std::int64_t buffer_bytes) {
  if (assay_dtype(t) == ASSAY_BF16) {
    std::memset(buffer, 0, buffer_bytes);
    return nullptr;
  }
  return next(assay_copy_data, "assay_copy_data")(t, buffer, buffer_bytes);
}
