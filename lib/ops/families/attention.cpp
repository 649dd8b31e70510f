// Of the family linalg: attention over grouped heads, and its rotary position embedding.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/products/linalg.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops {
namespace {

/// 0 where a query sees a key, and -inf elsewhere. `lengths` may be absent.
Tensor visibility_mask(const Tensor& query, int64_t keys, const Tensor& lengths, bool is_causal,
                       int64_t window) {
  const auto options = query.options().dtype(at::kLong);
  Tensor distance =
      (lengths.defined() ? lengths.reshape({-1, 1, 1, 1}) : at::full({1, 1}, keys, options)) -
      at::arange(1, keys + 1, options);
  if (is_causal) {
    distance = distance - at::arange(query.size(2), options).flip(0).unsqueeze(1);
  }
  const Tensor is_hidden = (distance < 0) | (distance >= (window > 0 ? window : keys));
  return at::zeros_like(distance, query.scalar_type())
      .masked_fill_(is_hidden, -workarounds::kInfinity);
}

void check_key_lengths(const Tensor& lengths, int64_t batch, int64_t least, int64_t keys) {
  check_between(keys, least, kLargestExtent, "the length of key");
  if (lengths.defined()) {
    check_dtype(lengths, kIntegers, "key_lengths");
    check_shape(lengths, {batch}, "key_lengths");
    for_each_host_index(lengths,
                        [&](int64_t length) { check_between(length, least, keys, "key_lengths"); });
  }
}

}  // namespace

Tensor grouped_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& key_lengths, bool is_causal, int64_t window, double scale) {
  check_rank(query, 4, 4, "query");
  check_rank(key, 4, 4, "key");
  check_rank(value, 4, 4, "value");
  const int64_t groups = key.size(1);
  const int64_t keys = key.size(2);
  check_shape(key, {query.size(0), groups, keys, query.size(3)}, "key");
  check_shape(value, {query.size(0), groups, keys, value.size(3)}, "value");
  require(groups > 0 && query.size(1) % groups == 0, "expected the heads of key to divide ",
          query.size(1), " but received shape ", key.sizes());
  check_between(window, 0, is_causal ? std::numeric_limits<int64_t>::max() : 0, "window");
  check_key_lengths(key_lengths, query.size(0), is_causal ? std::max<int64_t>(query.size(2), 1) : 1,
                    keys);
  const bool needs_mask = key_lengths.defined() ||
                          (is_causal && (keys != query.size(2) || (window > 0 && window < keys)));
  const auto attend = [&](const Tensor& q, const Tensor& k, const Tensor& v) {
    const auto for_each_head = [&](const Tensor& t) {
      return t.unsqueeze(2).expand({-1, -1, q.size(1) / groups, -1, -1}).flatten(1, 2);
    };
    const Tensor mask =
        needs_mask ? visibility_mask(q, keys, key_lengths, is_causal, window) : Tensor();
    return ops::scaled_dot_product_attention(q, for_each_head(k), for_each_head(v), mask,
                                             /*dropout_p=*/0, is_causal && !needs_mask, scale);
  };
  return workarounds::widen_half_product(attend, query, key, value);
}

Tensor rope(const Tensor& t, int64_t features, int64_t offset, double base, bool interleaved) {
  check_min_rank(t, 2, "t");
  check_between(features, 2, t.size(-1), "features");
  require(features % 2 == 0, "expected features to be even but received ", features);
  check_between(offset, 0, kLargestExtent, "offset");
  require(base >= 1 && std::isfinite(base), "expected base to be 1 or more but received ", base);
  const int64_t pairs = features / 2;
  const auto in_f64 = t.options().dtype(at::kDouble);
  const Tensor rates =
      (at::arange(pairs, in_f64) * (-std::log(base) / static_cast<double>(pairs))).exp_();
  const Tensor angles = at::outer(at::arange(offset, offset + t.size(-2), in_f64), rates);
  const auto rotate = [&](const Tensor& x) {
    const Tensor cos = angles.cos().to(x.scalar_type());
    const Tensor sin = angles.sin().to(x.scalar_type());
    const int64_t side = interleaved ? -1 : -2;
    const std::vector<Tensor> parts = x.split_with_sizes({features, x.size(-1) - features}, -1);
    const std::vector<Tensor> pair =
        parts[0].unflatten(-1, {interleaved ? pairs : 2, interleaved ? 2 : pairs}).unbind(side);
    const Tensor rotated =
        at::stack({(pair[0] * cos) - (pair[1] * sin), (pair[1] * cos) + (pair[0] * sin)}, side)
            .flatten(-2);
    return features == x.size(-1) ? rotated : at::cat({rotated, parts[1]}, -1);
  };
  return workarounds::widen_half<workarounds::AutocastOn::kNoDevice>(rotate, t);
}

}  // namespace assay::ops
