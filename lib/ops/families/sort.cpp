#include "ops/workarounds/families/movement/sort.hpp"

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {

std::tuple<Tensor, Tensor> sort(const Tensor& t, int64_t dim, bool descending) {
  return at::sort(t, check_dim(dim, t.dim(), "dim"), descending);
}

Tensor argsort(const Tensor& t, int64_t dim, bool descending) {
  return at::argsort(t, check_dim(dim, t.dim(), "dim"), descending);
}

std::tuple<Tensor, Tensor> topk(const Tensor& t, int64_t k, int64_t dim, bool largest,
                                bool sorted) {
  check_dim(dim, t.dim(), "dim");
  // The result of a 0-d tensor is 0-d too, so it cannot be empty.
  check_between(k, t.dim() == 0 ? 1 : 0, t.dim() == 0 ? 1 : t.size(dim), "k");
  return at::topk(t, k, dim, largest, sorted);
}

std::tuple<Tensor, Tensor> unique(const Tensor& t, bool sorted, bool return_inverse) {
  auto [values, inverse] = at::_unique(t.detach(), sorted, return_inverse);
  return {values, return_inverse ? inverse : Tensor()};
}

Tensor searchsorted(const Tensor& sorted_seq, const Tensor& values) {
  check_min_rank(sorted_seq, 1, "sorted_seq");
  // libtorch makes these copies too, but with a warning.
  return workarounds::searchsorted_exactly(sorted_seq.contiguous(), values.contiguous());
}

}  // namespace assay::ops
