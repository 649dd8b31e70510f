#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

Tensor bits_of(const Tensor& b) {
  check_dtype(b, kWholeNumbers, "b");
  return b;
}

}  // namespace

Tensor bitwise_not(const Tensor& t) { return at::bitwise_not(t); }
Tensor bitwise_and(const Tensor& a, const Tensor& b) { return at::bitwise_and(a, bits_of(b)); }
Tensor bitwise_or(const Tensor& a, const Tensor& b) { return at::bitwise_or(a, bits_of(b)); }
Tensor bitwise_xor(const Tensor& a, const Tensor& b) { return at::bitwise_xor(a, bits_of(b)); }

}  // namespace assay::ops
