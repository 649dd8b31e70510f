#include "ops/workarounds/families/products/attention_blocks.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/OpMathType.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ops/cast.hpp"
#include "ops/workarounds/families/elementwise/activation.hpp"
#include "ops/workarounds/families/products/matmul.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {
namespace {

/// A block holds about this many scores, unless that leaves it too few rows for a fast product.
constexpr int64_t kScoresInBlock = int64_t{1} << 25;
constexpr int64_t kFewestRows = 64;
/// The gradients of keys and values add up the rows of a block in one run.
constexpr int64_t kMostRows = 1024;

Tensor widened(const Tensor& t) { return cast(t, at::toOpMathType(t.scalar_type())); }

at::DimVector shape_of_scores(const Tensor& query, const Tensor& key) {
  at::DimVector shape = at::infer_size_dimvector(query.sizes().slice(0, query.dim() - 2),
                                                 key.sizes().slice(0, key.dim() - 2));
  shape.append({query.size(-2), key.size(-2)});
  return shape;
}

/// Consecutive queries, and the leading keys that any of them may see.
struct Block {
  int64_t first;
  int64_t rows;
  int64_t keys;

  [[nodiscard]] Tensor rows_of(const Tensor& t) const {
    return t.size(-2) == 1 ? t : t.narrow(-2, first, rows);
  }
  [[nodiscard]] Tensor keys_of(const Tensor& t) const { return t.narrow(-2, 0, keys); }
};

void add_to(const Tensor& total, const Tensor& terms) {
  total.add_(terms.sum_to_size(total.sizes()));
}

class Formula {
 public:
  /// `kept` marks the weights that dropout spares. It and `mask` may be absent.
  Formula(const Tensor& query, const Tensor& key, const Tensor& value, Tensor mask, Tensor kept,
          const AttentionSettings& settings)
      : settings_(settings),
        scores_(shape_of_scores(query, key)),
        scale_(settings.scale.value_or(1 / std::sqrt(query.size(-1)))),
        early_scale_(std::sqrt(std::min(scale_, 1.0))),
        query_(widened(query) * early_scale_),
        key_(widened(key) * early_scale_),
        value_(widened(value)),
        mask_(std::move(mask)),
        kept_(std::move(kept)) {}

  [[nodiscard]] Tensor result() const {
    std::vector<Tensor> parts;
    for (const Block& block : blocks()) {
      parts.push_back(careful_product(dropped(weights(block), block), block.keys_of(value_)));
    }
    return at::cat(parts, -2);
  }

  /// Those of the query, the key, the value and, if `of_mask`, the mask.
  [[nodiscard]] std::vector<Tensor> gradients(const Tensor& upstream, bool of_mask) const {
    const Tensor for_query = at::zeros_like(query_);
    const Tensor for_key = at::zeros_like(key_);
    const Tensor for_value = at::zeros_like(value_);
    const Tensor for_mask = of_mask ? query_.new_zeros(mask_.sizes()) : Tensor();
    for (const Block& block : blocks()) {
      const Tensor g = widened(block.rows_of(upstream));
      const Tensor shares = weights(block);
      add_to(block.keys_of(for_value), at::matmul(dropped(shares, block).mT(), g));
      const Tensor for_shares = dropped(careful_product(g, block.keys_of(value_).mT()), block);
      const Tensor for_scores = (for_shares - (for_shares * shares).sum(-1, true)) * shares;
      add_to(block.rows_of(for_query), careful_product(for_scores, block.keys_of(key_)));
      add_to(block.keys_of(for_key), at::matmul(for_scores.mT(), block.rows_of(query_)));
      if (of_mask) {
        add_to(block.rows_of(for_mask), for_scores);
      }
    }
    const double rest = early_scale_ * std::max(scale_, 1.0);
    return {for_query * rest, for_key * rest, for_value, for_mask};
  }

 private:
  [[nodiscard]] std::vector<Block> blocks() const {
    const int64_t queries = query_.size(-2);
    const int64_t keys = key_.size(-2);
    const int64_t scores_in_row = c10::multiply_integers(scores_) / queries;
    const int64_t height = std::clamp(kScoresInBlock / scores_in_row, kFewestRows, kMostRows);
    std::vector<Block> all;
    for (int64_t first = 0; first < queries; first += height) {
      const int64_t rows = std::min(height, queries - first);
      all.push_back({first, rows, settings_.is_causal ? std::min(keys, first + rows) : keys});
    }
    return all;
  }

  [[nodiscard]] Tensor weights(const Block& block) const {
    const Tensor scores = careful_product(block.rows_of(query_), block.keys_of(key_).mT());
    if (scale_ > 1) {
      scores.mul_(scale_);
    }
    if (settings_.is_causal) {
      const Tensor pairs = at::ones({block.rows, block.keys}, scores.options().dtype(at::kBool));
      scores.masked_fill_(pairs.triu(block.first + 1), -kInfinity);
    }
    if (!mask_.defined()) {
      return softmax_of_any_length(scores, -1);
    }
    scores.add_(block.rows_of(mask_.expand(scores_)));
    // As in libtorch, a query that sees no key gives zeros.
    return softmax_of_any_length(scores, -1).masked_fill(scores.amax(-1, true).isneginf(), 0);
  }

  [[nodiscard]] Tensor dropped(const Tensor& t, const Block& block) const {
    if (!kept_.defined()) {
      return t;
    }
    const double gain = settings_.dropout_p == 1 ? 0 : 1 / (1 - settings_.dropout_p);
    return t * block.rows_of(kept_).narrow(-1, 0, block.keys) * gain;
  }

  AttentionSettings settings_;
  at::DimVector scores_;
  double scale_;
  /// What query and key are multiplied by before they meet. Above 1 it could overflow them.
  double early_scale_;
  Tensor query_;
  Tensor key_;
  Tensor value_;
  Tensor mask_;
  Tensor kept_;
};

Tensor draw_kept(const Tensor& query, const Tensor& key, double dropout_p) {
  if (dropout_p == 0) {
    return {};
  }
  return query.new_empty(shape_of_scores(query, key), at::kBool).bernoulli_(1 - dropout_p);
}

}  // namespace

Tensor attention_in_blocks(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& mask, const AttentionSettings& settings) {
  return with_gradient_in_blocks(nullptr, query, key, value, mask, settings);
}

Tensor with_gradient_in_blocks(AttentionKernel kernel, const Tensor& query, const Tensor& key,
                               const Tensor& value, const Tensor& mask,
                               const AttentionSettings& settings) {
  const Tensor kept = draw_kept(query, key, settings.dropout_p);
  const auto result = [&] {
    // Without a kernel, the formula gives the result too.
    if (kernel == nullptr) {
      return cast(Formula(query, key, value, mask, kept, settings).result(), query.scalar_type());
    }
    // libtorch rules kernels out for operands that require a gradient, even if none is recorded.
    const Tensor fused = kernel(query.detach(), key.detach(), value.detach(),
                                mask.defined() ? mask.detach() : mask, settings);
    // A view could not be changed in place afterwards.
    return fused.is_view() ? fused.clone() : fused;
  };
  const auto gradients = [settings](const Backward& pass) {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    const std::vector<Tensor>& saved = pass.saved;
    return Formula(saved[0], saved[1], saved[2], saved[3], saved[4], settings)
        .gradients(pass.upstream, /*of_mask=*/pass.wanted[3]);
  };
  return differentiable_once(with_backward(result, {query, key, value, mask, kept}, gradients));
}

}  // namespace assay::ops::workarounds
