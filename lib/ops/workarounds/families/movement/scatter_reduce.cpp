#include "ops/workarounds/families/movement/scatter_reduce.hpp"

#include <array>

#include "ops/workarounds/families/movement/index.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"

namespace assay::ops::workarounds {
namespace {

constexpr std::array kCombineNames{"sum", "prod", "mean", "amax", "amin"};
/// What changes no result. Adding -0 keeps even a sign.
constexpr std::array kNeutralValues{-0.0, 1.0, -0.0, -kInfinity, kInfinity};

Tensor scattered_sums(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src) {
  const auto add = [&](const Tensor& base, const Tensor& terms) {
    return at::scatter_add(base, dim, index, terms);
  };
  return add_terms(add, most_repeats_along(index, dim), t, src);
}

Tensor scattered_means(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src,
                       bool include_self) {
  const Tensor counts = at::full_like(t, include_self ? 1 : 0, at::kLong)
                            .scatter_add_(dim, index, at::ones_like(src, at::kLong))
                            .clamp_min_(1);
  const auto means_at = [&](const Tensor& scale) {
    return scattered_sums(t * scale, dim, index, src * scale) / counts;
  };
  return recompute_overflowed_means(means_at, t.new_ones({}), index.numel() + 1);
}

}  // namespace

Tensor scatter_reduce(const Tensor& t, int64_t dim, const Tensor& index, const Tensor& src,
                      Combine combine, bool include_self) {
  const auto which = static_cast<size_t>(combine);
  if (!workarounds_enabled() || !t.is_floating_point()) {
    return at::scatter_reduce(t, dim, index, src, kCombineNames.at(which), include_self);
  }
  const auto reduce = [&](const Tensor& own, const Tensor& terms) {
    const Tensor base = include_self ? own : own.scatter(dim, index, kNeutralValues.at(which));
    if (combine == Combine::sum) {
      return scattered_sums(base, dim, index, terms);
    }
    if (combine == Combine::prod && own.requires_grad()) {
      // libtorch's gradient multiplies and divides by an element that takes no part, too.
      const Tensor is_named = at::zeros_like(own, at::kBool).scatter_(dim, index, 1);
      const Tensor products =
          at::scatter_reduce(at::where(is_named, base, 1), dim, index, terms, "prod");
      return at::where(is_named, products, own);
    }
    return combine == Combine::mean
               ? scattered_means(base, dim, index, terms, include_self)
               : at::scatter_reduce(base, dim, index, terms, kCombineNames.at(which));
  };
  return widen_half<AutocastOn::kNoDevice>(reduce, t, src);
}

}  // namespace assay::ops::workarounds
