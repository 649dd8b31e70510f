#include "ops/workarounds/linalg.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "ops/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {

Tensor matmul(const Tensor& a, const Tensor& b) {
  check_min_rank(a, 1, "a");
  check_min_rank(b, 1, "b");
  return workarounds::widen_half_product(at::matmul, a, b);
}

Tensor addmm(const Tensor& bias, const Tensor& mat1, const Tensor& mat2, double beta,
             double alpha) {
  const ScalarType dtype = mat1.scalar_type();
  return workarounds::addmm(bias, mat1, mat2, scalar_for(dtype, beta, "beta"),
                            scalar_for(dtype, alpha, "alpha"));
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  check_min_rank(input, 1, "input");
  check_rank(weight, 1, 2, "weight");
  return workarounds::widen_half_product(at::linear, input, weight, bias);
}

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias) {
  check_min_rank(input1, 1, "input1");
  check_min_rank(input2, 1, "input2");
  check_rank(weight, 3, 3, "weight");
  check_shape(bias, {weight.size(0)}, "bias");
  std::vector<int64_t> shape = input1.sizes().vec();
  shape.back() = weight.size(1);
  check_shape(input1, shape, "input1");
  shape.back() = weight.size(2);
  check_shape(input2, shape, "input2");
  check_same_float(input2, input1, "input2");
  check_same_float(weight, input1, "weight");
  check_same_float(bias, input1, "bias");
  return workarounds::bilinear(input1, input2, weight, bias);
}

Tensor cdist(const Tensor& x, const Tensor& y, double p) {
  check_min_rank(x, 2, "x");
  check_min_rank(y, 2, "y");
  check_same_float(y, x, "y");
  check_not_negative(p, "p");
  require(x.size(-1) == y.size(-1), "expected y to have width ", x.size(-1), " but received shape ",
          y.sizes());
  return workarounds::cdist(x, y, p);
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim, double eps) {
  check_dim(dim, std::max(a.dim(), b.dim()), "dim");
  check_not_negative(eps, "eps");
  return workarounds::cosine_similarity(a, b, dim, eps);
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const Tensor& attn_mask, double dropout_p, bool is_causal,
                                    double scale) {
  check_min_rank(query, 2, "query");
  check_min_rank(key, 2, "key");
  check_min_rank(value, 2, "value");
  // The fused kernels trust these sizes.
  require(key.size(-1) == query.size(-1), "expected key to have head size ", query.size(-1),
          " but received shape ", key.sizes());
  require(value.size(-2) == key.size(-2), "expected value to have length ", key.size(-2),
          " but received shape ", value.sizes());
  check_probability(dropout_p, "dropout_p");
  check_number(scale, "scale");
  check_same_float(key, query, "key");
  check_same_float(value, query, "value");
  Tensor mask;
  if (attn_mask.defined()) {
    if (attn_mask.scalar_type() != at::kFloat) {
      check_same_float(attn_mask, query, "attn_mask");
    }
    require(!is_causal, "expected attn_mask or is_causal but received both");
    mask = at::atleast_2d(attn_mask);
  }
  return workarounds::attention(
      query, key, value, mask,
      {dropout_p, is_causal, scale > 0 ? std::optional(scale) : std::nullopt});
}

}  // namespace assay::ops
