#include "ops/workarounds/families/products/attention.hpp"

#include <ATen/SDPBackend.h>
#include <ATen/autocast_mode.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/errors.hpp"
#include "ops/if_defined.hpp"
#include "ops/workarounds/families/products/attention_blocks.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops::workarounds {
namespace {

/// exp(score - logsumexp) has the rounding error of a score: up to here, under a part in 4,000.
constexpr double kLargestRecomputedScore = 4096;
/// Leaves room for a sum of such values, or a product with an ordinary one, in f32.
constexpr double kLargestSafeValue = 0x1p80;
/// Beside a mask of this size, a score keeps 15 bits after the point in f32.
constexpr double kLargestMaskOffset = 256;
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

/// Raises each row that lies far below 0 throughout, which changes no weight and no gradient.
Tensor with_rows_raised(const Tensor& mask) {
  if (!mask.defined()) {
    return mask;
  }
  // An expanded mask stays one.
  Tensor rows = mask;
  for (int64_t dim = 0; dim < mask.dim() - 1 && !is_differentiated(mask); ++dim) {
    rows = mask.stride(dim) == 0 ? rows.slice(dim, 0, 1) : rows;
  }
  const Tensor peaks = rows.detach().amax(-1, /*keepdim=*/true).nan_to_num_(0, 0, 0);
  return (rows - peaks.masked_fill(peaks > -kLargestMaskOffset, 0)).expand(mask.sizes());
}

bool any_differentiated(const Tensor& query, const Tensor& key, const Tensor& value,
                        const Tensor& mask) {
  return is_differentiated(query) || is_differentiated(key) || is_differentiated(value) ||
         is_differentiated(mask);
}

bool kernel_would_drift(const Tensor& query, const Tensor& key, const Tensor& value,
                        bool differentiated) {
  const int64_t forward = std::max(key.size(-2), key.size(-1));
  const int64_t backward = differentiated ? std::max(query.size(-2), value.size(-1)) : 0;
  return !query.is_cuda() && std::max(forward, backward) > kLongestPlainSum;
}

/// CUDA's fused kernels load 16 bytes at a time, and a misaligned load loses the context.
bool is_misaligned(const Tensor& t) {
  const int64_t lanes = 16 / t.element_size();
  const auto is_off = [lanes](int64_t elements) { return elements % lanes != 0; };
  // libtorch itself pads other rows, or keeps them from those kernels.
  const bool reads_rows_in_place = t.stride(-1) == 1 && !is_off(t.size(-1));
  return is_off(t.storage_offset()) ||
         (reads_rows_in_place && std::ranges::any_of(t.strides().slice(0, t.dim() - 1), is_off));
}

Tensor aligned(const Tensor& t) {
  return t.defined() && is_misaligned(t) ? t.clone(at::MemoryFormat::Contiguous) : t;
}

/// A fused kernel lays its output out like the input, and writes rows. Where another dim has a
/// stride of 1 too, that layout may be by columns.
Tensor with_distinct_rows(const Tensor& t) {
  for (int64_t dim = 0; dim + 1 < t.dim(); ++dim) {
    if (t.stride(dim) == 1 && t.size(dim) > 1 && t.stride(-1) == 1) {
      return t.contiguous();
    }
  }
  return t;
}

Tensor plain_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& mask, const AttentionSettings& settings) {
  return at::scaled_dot_product_attention(query, key, value, if_defined(mask), settings.dropout_p,
                                          settings.is_causal, settings.scale);
}

/// One entry for each key. The efficient kernel refuses a mask that is broadcast along them.
Tensor for_each_key(const Tensor& mask, const Tensor& key) {
  if (!mask.defined() || mask.size(-1) != 1) {
    return mask;
  }
  at::DimVector shape(mask.sizes());
  shape.back() = key.size(-2);
  return mask.expand(shape).contiguous();
}

Tensor aligned_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& mask, const AttentionSettings& settings) {
  if (!query.is_cuda()) {
    return plain_attention(query, key, value, mask, settings);
  }
  Tensor result = plain_attention(aligned(query), aligned(key), aligned(value),
                                  aligned(for_each_key(mask, key)), settings);
  if (result.requires_grad()) {
    result.register_hook([](const Tensor& upstream) { return aligned(upstream); });
  }
  return result;
}

/// With a mask, cuDNN's backward pass scores the missing half of a last tile of keys as 0. That
/// overflows beside very negative scores, so hidden keys fill the tile.
Tensor attention_of_whole_tiles(const Tensor& query, const Tensor& key, const Tensor& value,
                                const Tensor& mask, const AttentionSettings& settings) {
  constexpr int64_t kHiddenKeys = kCudnnKeyTile / 2;
  if (!is_half(query) || !mask.defined() || key.size(-2) % kCudnnKeyTile != kHiddenKeys) {
    return aligned_attention(query, key, value, mask, settings);
  }
  const auto extended = [](const Tensor& t) {
    return at::constant_pad_nd(t, {0, 0, 0, kHiddenKeys});
  };
  const Tensor hiding = at::constant_pad_nd(for_each_key(mask, key), {0, kHiddenKeys}, -kInfinity);
  return aligned_attention(query, extended(key), extended(value), hiding, settings);
}

bool fused_kernel_is_forced() { return !at::globalContext().userEnabledMathSDP(); }

Tensor attention_on_device(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& given_mask, const AttentionSettings& settings) {
  const Tensor mask = with_rows_raised(given_mask);
  const bool differentiated = any_differentiated(query, key, value, mask);
  if (query.is_cuda() && fused_kernel_is_forced()) {
    const auto kernel = differentiated ? attention_of_whole_tiles : aligned_attention;
    return kernel(query, key, value, mask, settings);
  }
  const auto is_fused = [&] {
    return query.is_cuda() &&
           at::_fused_sdp_choice(query, key, value, if_defined(mask), settings.dropout_p,
                                 settings.is_causal,
                                 settings.scale) != static_cast<int64_t>(at::SDPBackend::math);
  };
  // libtorch's unfused attention scales query and key first, so a scale above 1 can overflow them.
  if (settings.scale > 1.0 && !is_fused()) {
    return in_f64(attention_in_blocks, query, key, value, mask, settings);
  }
  // The gradient must know what was dropped, and a kernel does not tell.
  if ((differentiated && settings.dropout_p > 0) ||
      kernel_would_drift(query, key, value, differentiated)) {
    return attention_in_blocks(query, key, value, mask, settings);
  }
  return differentiated
             ? with_gradient_in_blocks(aligned_attention, query, key, value, mask, settings)
             : aligned_attention(query, key, value, mask, settings);
}

Tensor attention_on_cpu(const Tensor& query, const Tensor& key, const Tensor& value,
                        const Tensor& given_mask, const AttentionSettings& settings) {
  const bool differentiated = any_differentiated(query, key, value, given_mask);
  const double highest = differentiated ? kLargestRecomputedScore : kLargestSafeValue;
  const double scale = settings.scale.value_or(1 / std::sqrt(query.size(-1)));
  const bool is_level = !given_mask.defined() || mask_within(given_mask, kLargestMaskOffset);
  const Tensor mask = is_level ? given_mask : with_rows_raised(given_mask);
  if (!scores_within(query, key, scale, highest) ||
      !magnitudes_within(value, 0, kLargestSafeValue) ||
      !(is_level || mask_within(mask, kLargestMaskOffset))) {
    return in_f64(attention_in_blocks, query, key, value, mask, settings);
  }
  return kernel_would_drift(query, key, value, differentiated)
             ? attention_in_blocks(query, key, value, mask, settings)
             : plain_attention(query, key, value, mask, settings);
}

/// Computes in the dtype of `query`, whatever that of the mask.
Tensor checked_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const Tensor& given_mask, const AttentionSettings& settings) {
  const Tensor mask = detail::cast_floats(query.scalar_type(), given_mask);
  if (query.numel() > 0 && key.numel() > 0) {
    const auto checked = query.is_cpu() ? attention_on_cpu : attention_on_device;
    return checked(query, key, value, mask, settings);
  }
  // Otherwise a back end that was forced would get the credit.
  if (query.is_cuda() && fused_kernel_is_forced()) {
    throw Unsupported("only the math back end takes empty inputs");
  }
  return std::get<0>(at::_scaled_dot_product_attention_math(
      query, key, value, if_defined(mask), settings.dropout_p, settings.is_causal,
      /*dropout_mask=*/std::nullopt, settings.scale));
}

/// Makes autocast's casts itself, so that the checks see what the kernel gets.
Tensor attention_under_autocast(const Tensor& query, const Tensor& key, const Tensor& value,
                                const Tensor& mask, const AttentionSettings& settings) {
  const auto lowered = [](const Tensor& t) {
    const c10::DeviceType device = t.device().type();
    return at::autocast::cached_cast(at::autocast::get_autocast_dtype(device), t, device);
  };
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const std::array operands{lowered(query), lowered(key), lowered(value)};
  if (!detail::floats_are(operands[0].scalar_type(), TensorList(operands))) {
    return plain_attention(operands[0], operands[1], operands[2], mask, settings);
  }
  // In f16 a row of -1e9 would become one of -inf, which cannot be raised.
  const bool is_cast = mask.defined() && mask.numel() > 0 && mask.dtype() != operands[0].dtype();
  return checked_attention(operands[0], operands[1], operands[2],
                           is_cast ? with_rows_raised(mask) : mask, settings);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionSettings& settings) {
  if (!workarounds_enabled() || !query.is_floating_point()) {
    return plain_attention(query, key, value, mask, settings);
  }
  if (under_autocast(query)) {
    return attention_under_autocast(query, key, value, mask, settings);
  }
  const auto checked = [&](const Tensor& q, const Tensor& k, const Tensor& v) {
    return checked_attention(with_distinct_rows(q), with_distinct_rows(k), with_distinct_rows(v),
                             mask, settings);
  };
  // CUDA keeps its halves, unless the mask is wider: its kernels want one dtype.
  const bool keeps_dtype = query.is_cuda() && detail::floats_are(query.scalar_type(), mask);
  return keeps_dtype ? checked(query, key, value) : widen_half(checked, query, key, value);
}

}  // namespace assay::ops::workarounds
