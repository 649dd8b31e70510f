#pragma once

// Many kernels add their terms one by one. Equal terms then all round the same way, so that n of
// them lose up to n eps / 8 of their sum. Such a sum is split, or taken in f64.

#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {

inline constexpr int64_t kLongestPlainSum = 4096;
/// Terms that are added to a larger value lose its last bit each, which is four times as much.
inline constexpr int64_t kLongestSumOntoValue = kLongestPlainSum / 4;
/// The limit where f64 costs several times the op, and ordinary models pass the one above.
inline constexpr int64_t kLongestCostlySum = 16384;

/// Whether an f32 sum of this many terms drifts too far for the dtype of `t`.
bool drifts_in_f32(const Tensor& t, int64_t terms);

/// A count of terms from sizes that libtorch has yet to check. It cannot overflow.
int64_t saturating_product(IntArrayRef sizes);

/// No value occurs in `index` more often than this. Only the CPU counts them.
int64_t most_repeats(const Tensor& index);

/// Returns `body(first, rest...)`, in f64 if it sums so many `terms` that f32 drifts.
/// Mixed dtypes, and calls that autocast casts, reach the body unchanged.
template <AutocastOn kCastOn = AutocastOn::kAccelerators, class Body, class... Rest>
auto widen_long_sum(int64_t terms, const Body& body, const Tensor& first, const Rest&... rest) {
  if (drifts_in_f32(first, terms) && !autocast_casts(kCastOn, first) &&
      (detail::floats_are(first.scalar_type(), rest) && ...)) [[unlikely]] {
    return in_f64(body, first, rest...);
  }
  return widen_half<kCastOn>(body, first, rest...);
}

/// The same for an op that only moves or selects, so that all its sums are in the gradient.
template <AutocastOn kCastOn = AutocastOn::kAccelerators, class Body>
Tensor widen_long_gradient(int64_t terms, const Body& body, const Tensor& t) {
  return is_differentiated(t) ? widen_long_sum<kCastOn>(terms, body, t) : body(t);
}

}  // namespace assay::ops::workarounds
