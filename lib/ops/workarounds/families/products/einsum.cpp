#include "ops/workarounds/families/products/einsum.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "ops/workarounds/families/products/linalg.hpp"

namespace assay::ops::workarounds {
namespace {

bool has_letter(const std::string& letters, char letter) {
  return letters.find(letter) != std::string::npos;
}

/// The letters of the operands, by their part in a batch of matrix products.
struct Roles {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
};

Roles roles_of(const Subscripts& letters) {
  Roles roles;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const bool is_kept = has_letter(letters.result, letter);
    const bool in_a = has_letter(letters.a, letter);
    const bool in_b = has_letter(letters.b, letter);
    if (in_a && in_b) {
      (is_kept ? roles.batch : roles.inner) += letter;
    } else if (is_kept) {
      (in_a ? roles.rows : roles.columns) += letter;
    }
  }
  return roles;
}

Tensor contracted(const Tensor& a, const Tensor& b, const Subscripts& letters) {
  const Roles roles = roles_of(letters);
  const auto sizes_of = [&](const std::string& group) {
    std::vector<int64_t> sizes;
    std::ranges::transform(group, std::back_inserter(sizes), [&](char letter) {
      return has_letter(letters.a, letter) ? a.sizes()[letters.a.find(letter)]
                                           : b.sizes()[letters.b.find(letter)];
    });
    return sizes;
  };
  const auto matrices = [&](const Tensor& t, const std::string& own, const std::string& rows,
                            const std::string& columns) {
    const auto count = [&](const std::string& group) {
      return c10::multiply_integers(sizes_of(group));
    };
    return at::einsum(own + "->" + roles.batch + rows + columns, {t})
        .reshape({count(roles.batch), count(rows), count(columns)});
  };
  const Tensor product = workarounds::matmul(matrices(a, letters.a, roles.rows, roles.inner),
                                             matrices(b, letters.b, roles.inner, roles.columns));
  const std::string order = roles.batch + roles.rows + roles.columns;
  return at::einsum(order + "->" + letters.result, {product.reshape(sizes_of(order))});
}

}  // namespace

Tensor einsum(const Tensor& a, const Tensor& b, const Subscripts& letters) {
  if (!b.defined()) {
    const auto alone = [&](const Tensor& t) {
      return at::einsum(letters.a + "->" + letters.result, {t});
    };
    const Tensor result = widen_half_product(alone, a);
    return result.is_alias_of(a) ? result.clone() : result;
  }
  if (!workarounds_enabled()) {
    return at::einsum(letters.a + "," + letters.b + "->" + letters.result, {a, b});
  }
  return widen_half_product(contracted, a, b, letters);
}

}  // namespace assay::ops::workarounds
