#include "ops/workarounds/families/products/linalg.hpp"

#include <ATen/ExpandUtils.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "ops/checks/checks.hpp"
#include "ops/checks/explain.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/products/attention.hpp"

namespace assay::ops {
namespace {

/// The dims before the last two.
IntArrayRef batch_of(const Tensor& t) {
  return t.sizes().slice(0, std::max<int64_t>(t.dim() - 2, 0));
}

/// Returns the batch that both broadcast to.
std::vector<int64_t> check_batch(const Tensor& t, IntArrayRef batch, Name name) {
  require(at::are_expandable(batch_of(t), batch), "expected ", name,
          " to have batch dims that broadcast with ", batch, " but received shape ", t.sizes());
  return at::infer_size(batch_of(t), batch);
}

void check_product(const Tensor& left, const Tensor& right, Name right_name) {
  require(right.size(right.dim() == 1 ? 0 : -2) == left.size(-1), "expected ", right_name,
          " to have ", left.size(-1), " rows but received shape ", right.sizes());
  check_batch(right, batch_of(left), right_name);
  check_same_float(right, left, right_name);
}

void explain_addmm(const Tensor& bias, const Tensor& mat1, const Tensor& mat2) {
  check_rank(mat1, 2, 2, "mat1");
  check_rank(mat2, 2, 2, "mat2");
  check_product(mat1, mat2, "mat2");
  check_broadcasts_to(bias, {mat1.size(0), mat2.size(1)}, "bias");
  check_same_float(bias, mat1, "bias");
}

void explain_linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  require(weight.size(-1) == input.size(-1), "expected weight to have width ", input.size(-1),
          " but received shape ", weight.sizes());
  check_same_float(weight, input, "weight");
  std::vector<int64_t> shape = input.sizes().slice(0, input.dim() - 1).vec();
  if (weight.dim() == 2) {
    shape.push_back(weight.size(0));
  }
  check_broadcasts_to(bias, shape, "bias");
  check_same_float(bias, input, "bias");
}

void explain_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& attn_mask) {
  std::vector<int64_t> scores = check_batch(key, batch_of(query), "key");
  check_batch(value, scores, "value");
  scores.insert(scores.end(), {query.size(-2), key.size(-2)});
  check_broadcasts_to(attn_mask, scores, "attn_mask");
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  check_min_rank(a, 1, "a");
  check_min_rank(b, 1, "b");
  if (workarounds::lacks_product_kernel(a)) {
    check_product(a, b, "b");
    return workarounds::integer_matmul(a, b);
  }
  return explaining_failure([&] { return workarounds::matmul(a, b); },
                            [&] { check_product(a, b, "b"); });
}

Tensor addmm(const Tensor& bias, const Tensor& mat1, const Tensor& mat2, double beta,
             double alpha) {
  const ScalarType dtype = mat1.scalar_type();
  const Scalar bias_factor = scalar_for(dtype, beta, "beta");
  const Scalar product_factor = scalar_for(dtype, alpha, "alpha");
  if (workarounds::lacks_product_kernel(mat1)) {
    explain_addmm(bias, mat1, mat2);
    return at::add(bias * bias_factor, workarounds::integer_matmul(mat1, mat2), product_factor);
  }
  return explaining_failure(
      [&] { return workarounds::addmm(bias, mat1, mat2, bias_factor, product_factor); },
      [&] { explain_addmm(bias, mat1, mat2); });
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  check_min_rank(input, 1, "input");
  check_rank(weight, 1, 2, "weight");
  if (workarounds::lacks_product_kernel(input)) {
    explain_linear(input, weight, bias);
    const Tensor product = workarounds::integer_matmul(input, weight.t());
    return bias.defined() ? product + bias : product;
  }
  return explaining_failure([&] { return workarounds::linear(input, weight, bias); },
                            [&] { explain_linear(input, weight, bias); });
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
  return workarounds::differentiable_once(workarounds::cdist(x, y, p));
}

Tensor pdist(const Tensor& t, double p) {
  check_rank(t, 2, 2, "t");
  check_not_negative(p, "p");
  return workarounds::differentiable_once(workarounds::pdist(t, p));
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
  const workarounds::AttentionSettings settings{dropout_p, is_causal,
                                                scale > 0 ? std::optional(scale) : std::nullopt};
  return explaining_failure(
      [&] { return workarounds::attention(query, key, value, mask, settings); },
      [&] { explain_attention(query, key, value, attn_mask); });
}

}  // namespace assay::ops
