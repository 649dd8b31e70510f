/* Built as strict C99, with warnings as errors. */
#include <assay/assay.h>

char* make_matrix(AssayTensor* result) {
  const int64_t shape[] = {2, 3};
  return assay_zeros(shape, 2, ASSAY_F32, ASSAY_CPU, 0, result);
}
