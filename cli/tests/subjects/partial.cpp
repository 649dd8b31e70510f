// Another project's binding: a few base functions under the prefix `other_`, and no f16.

#include <assay/assay.h>

#include <cstdint>
#include <cstring>

extern "C" {

char* other_from_blob(const void* data, const std::int64_t* shape, int rank, int dtype,
                      int device_type, int device_index, AssayTensor* result) {
  if (dtype == ASSAY_F16) {
    return strdup("unsupported: f16");
  }
  return assay_from_blob(data, shape, rank, dtype, device_type, device_index, result);
}

char* other_copy_data(AssayTensor t, void* buffer, std::int64_t size) {
  return assay_copy_data(t, buffer, size);
}
int other_ndim(AssayTensor t) { return assay_ndim(t); }
std::int64_t other_shape(AssayTensor t, int dim) { return assay_shape(t, dim); }
int other_dtype(AssayTensor t) { return assay_dtype(t); }
void other_free_tensor(AssayTensor t) { assay_free_tensor(t); }
void other_free_string(char* text) { assay_free_string(text); }

char* other_set_requires_grad(AssayTensor t, int flag, AssayTensor* result) {
  return assay_set_requires_grad(t, flag, result);
}
char* other_backward(AssayTensor t) { return assay_backward(t); }
char* other_grad(AssayTensor t, AssayTensor* result) { return assay_grad(t, result); }
char* other_movedim(AssayTensor t, std::int64_t from, std::int64_t to, AssayTensor* result) {
  return assay_movedim(t, from, to, result);
}

char* other_mul(AssayTensor a, AssayTensor b, AssayTensor* result) {
  return assay_mul(a, b, result);
}
char* other_sum(AssayTensor t, AssayTensor* result) { return assay_sum(t, result); }
char* other_exp(AssayTensor t, AssayTensor* result) { return assay_exp(t, result); }
}
