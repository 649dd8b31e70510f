#include "ops/workarounds/attention.hpp"

#include <ATen/SDPBackend.h>

#include <algorithm>
#include <cmath>

#include "ops/errors.hpp"
#include "ops/if_defined.hpp"
#include "ops/workarounds/differentiated.hpp"
#include "ops/workarounds/infinity.hpp"
#include "ops/workarounds/widen_extreme.hpp"

namespace assay::ops::workarounds {
namespace {

/// exp(score - logsumexp) has the rounding error of a score: up to here, under a part in 4,000.
constexpr double kLargestRecomputedScore = 4096;
/// Leaves room for a sum of such values, or a product with an ordinary one, in f32.
constexpr double kLargestSafeValue = 0x1p80;
constexpr int64_t kCudnnKeyTile = 128;

double largest_row_norm(const Tensor& t) {
  return at::linalg_vector_norm(t.detach(), 2, -1).max().item<double>();
}

bool scores_within(const Tensor& query, const Tensor& key, double scale, double highest) {
  // The largest elements give a crude bound, which is cheap and mostly enough.
  const double element = std::sqrt(highest / (scale * static_cast<double>(query.size(-1))));
  if (magnitudes_within(query, 0, element) && magnitudes_within(key, 0, element)) {
    return true;
  }
  // A kernel may scale either one before it meets the other, however small that is.
  const double query_norm = largest_row_norm(query);
  const double key_norm = largest_row_norm(key);
  return std::max(query_norm, key_norm) <= kLargestSafeValue &&
         query_norm * key_norm * scale <= highest;
}

/// Only a row's largest entry counts: the others may hide their keys with any number.
bool mask_within(const Tensor& mask, double highest) {
  const Tensor peaks = mask.detach().amax(-1);
  return magnitudes_within(peaks.masked_fill(peaks.isneginf(), 0), 0, highest);
}

bool suits_fused_kernel(const Tensor& query, const Tensor& key, const Tensor& value,
                        const Tensor& mask, const AttentionSettings& settings) {
  const bool recomputes =
      is_differentiated(query) || is_differentiated(key) || is_differentiated(value);
  const double highest = recomputes ? kLargestRecomputedScore : kLargestSafeValue;
  const double scale = settings.scale.value_or(1 / std::sqrt(query.size(-1)));
  return scores_within(query, key, scale, highest) &&
         magnitudes_within(value, 0, kLargestSafeValue) &&
         (!mask.defined() || mask_within(mask, highest));
}

/// libtorch's unfused attention scales query and key first, so a scale above 1 can overflow them.
Tensor attention_scaled_last(const Tensor& query, const Tensor& key, const Tensor& value,
                             const Tensor& mask, const AttentionSettings& settings) {
  Tensor scores = at::matmul(query, key.mT()) * settings.scale.value_or(1);
  if (mask.defined()) {
    scores = scores + mask;
  }
  if (settings.is_causal) {
    const Tensor pairs =
        at::ones({scores.size(-2), scores.size(-1)}, key.options().dtype(at::kBool));
    scores = scores.masked_fill(pairs.triu(1), -kInfinity);
  }
  const Tensor weights = at::_safe_softmax(scores, -1);
  return at::matmul(at::dropout(weights, settings.dropout_p, /*train=*/true), value);
}

Tensor unfused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& mask, const AttentionSettings& settings) {
  if (settings.scale > 1.0) {
    return attention_scaled_last(query, key, value, mask, settings);
  }
  return std::get<0>(at::_scaled_dot_product_attention_math(
      query, key, value, if_defined(mask), settings.dropout_p, settings.is_causal,
      /*dropout_mask=*/std::nullopt, settings.scale));
}

bool is_computed_in_half(const Tensor& t) { return is_half(t) || under_autocast(t); }

/// CUDA's fused kernels load 16 bytes at a time, and a misaligned load loses the context.
bool is_misaligned(const Tensor& t) {
  const int64_t lanes = 16 / (is_computed_in_half(t) ? 2 : t.element_size());
  const auto is_off = [lanes](int64_t elements) { return elements % lanes != 0; };
  // libtorch itself pads other rows, or keeps them from those kernels.
  const bool reads_rows_in_place = t.stride(-1) == 1 && !is_off(t.size(-1));
  return is_off(t.storage_offset()) ||
         (reads_rows_in_place && std::ranges::any_of(t.strides().slice(0, t.dim() - 1), is_off));
}

Tensor aligned(const Tensor& t) {
  return t.defined() && is_misaligned(t) ? t.clone(at::MemoryFormat::Contiguous) : t;
}

Tensor plain_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& mask, const AttentionSettings& settings) {
  return at::scaled_dot_product_attention(query, key, value, if_defined(mask), settings.dropout_p,
                                          settings.is_causal, settings.scale);
}

Tensor aligned_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& mask, const AttentionSettings& settings) {
  if (!query.is_cuda()) {
    return plain_attention(query, key, value, mask, settings);
  }
  Tensor result =
      plain_attention(aligned(query), aligned(key), aligned(value), aligned(mask), settings);
  if (result.requires_grad()) {
    result.register_hook([](const Tensor& upstream) { return aligned(upstream); });
  }
  return result;
}

bool needs_unfused_formula(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& mask, const AttentionSettings& settings) {
  if (query.numel() == 0 || key.numel() == 0) {
    // Otherwise a back end that was forced would get the credit.
    if (query.is_cuda() && !at::globalContext().userEnabledMathSDP()) {
      throw Unsupported("only the math back end takes empty inputs");
    }
    return true;
  }
  if (!works_blind(query)) {
    return !suits_fused_kernel(query, key, value, mask, settings);
  }
  // CUDA's fused kernels scale the scores, as they should.
  const auto is_fused_on_cuda = [&] {
    return query.is_cuda() &&
           at::_fused_sdp_choice(query, key, value, if_defined(mask), settings.dropout_p,
                                 settings.is_causal,
                                 settings.scale) != static_cast<int64_t>(at::SDPBackend::math);
  };
  return settings.scale > 1.0 && !is_fused_on_cuda();
}

Tensor checked_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& mask, const AttentionSettings& settings) {
  if (under_autocast(query)) {
    return aligned_attention(query, key, value, mask, settings);
  }
  const auto checked = [&](const Tensor& q, const Tensor& k, const Tensor& v) {
    const Tensor bias = detail::cast_floats(q.scalar_type(), mask);
    return needs_unfused_formula(q, k, v, bias, settings)
               ? in_f64(unfused_attention, q, k, v, bias, settings)
               : aligned_attention(q, k, v, bias, settings);
  };
  // CUDA keeps its halves, unless the mask is wider: its kernels want one dtype.
  const bool keeps_dtype = query.is_cuda() && detail::floats_are(query.scalar_type(), mask);
  return keeps_dtype ? checked(query, key, value) : widen_half(checked, query, key, value);
}

/// With a mask, cuDNN's backward pass scores the missing half of a last tile of keys as 0. That
/// overflows beside very negative scores. Plug-ins are taken to follow CUDA.
bool leaves_half_a_tile(const Tensor& query, const Tensor& key, const Tensor& mask) {
  const int64_t keys = key.size(-2);
  return works_blind(query) && is_computed_in_half(query) && is_differentiated(query) &&
         keys % kCudnnKeyTile == kCudnnKeyTile / 2 && mask.defined() &&
         (mask.size(-1) == keys || mask.size(-1) == 1);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionSettings& settings) {
  if (!workarounds_enabled()) {
    return plain_attention(query, key, value, mask, settings);
  }
  if (!leaves_half_a_tile(query, key, mask)) {
    return checked_attention(query, key, value, mask, settings);
  }
  constexpr int64_t kHiddenKeys = kCudnnKeyTile / 2;
  const auto extended = [](const Tensor& t) {
    return at::constant_pad_nd(t, {0, 0, 0, kHiddenKeys});
  };
  at::DimVector mask_shape(mask.sizes());
  mask_shape.back() = key.size(-2);
  const Tensor hiding = at::constant_pad_nd(mask.expand(mask_shape), {0, kHiddenKeys}, -kInfinity);
  return checked_attention(query, extended(key), extended(value), hiding, settings);
}

}  // namespace assay::ops::workarounds
