// The op library, but for some calls that it says are unsupported.

#include <cstdint>
#include <cstring>

#include "next.hpp"

namespace {

char* decline() { return strdup("unsupported: no kernel for this call"); }

}  // namespace

extern "C" {

char* assay_neg(AssayTensor /*t*/, AssayTensor* /*result*/) { return decline(); }

char* assay_exp(AssayTensor t, AssayTensor* result) {
  return assay_numel(t) > 0 ? decline() : next(assay_exp, "assay_exp")(t, result);
}

char* assay_sin(AssayTensor t, AssayTensor* result) {
  return assay_numel(t) > 1 ? decline() : next(assay_sin, "assay_sin")(t, result);
}

char* assay_cos(AssayTensor t, AssayTensor* result) {
  return assay_numel(t) > 16 ? decline() : next(assay_cos, "assay_cos")(t, result);
}

char* assay_abs(AssayTensor t, AssayTensor* result) {
  const bool takes = assay_dtype(t) != ASSAY_F64 || assay_numel(t) == 0;
  return takes ? next(assay_abs, "assay_abs")(t, result) : decline();
}
}
