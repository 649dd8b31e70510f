#include "ops/workarounds/mechanisms/long_sums.hpp"

#include <algorithm>
#include <vector>

#include "ops/checks/checks.hpp"

namespace assay::ops::workarounds {

bool drifts_in_f32(const Tensor& t, int64_t terms) {
  // Up to these lengths the drift stays within half a step of the half type.
  constexpr int64_t kLongestForF16 = int64_t{1} << 14;
  constexpr int64_t kLongestForBf16 = int64_t{1} << 17;
  if (terms <= kLongestPlainSum || !workarounds_enabled()) {
    return false;
  }
  return t.scalar_type() == at::kFloat ||
         (t.scalar_type() == at::kHalf && terms > kLongestForF16) ||
         (t.scalar_type() == at::kBFloat16 && terms > kLongestForBf16);
}

int64_t saturating_product(IntArrayRef sizes) {
  constexpr int64_t kMost = int64_t{1} << 31;
  int64_t product = 1;
  for (const int64_t size : sizes) {
    product = std::min(product * std::clamp<int64_t>(size, 0, kMost), kMost);
  }
  return product;
}

int64_t most_repeats(const Tensor& index) {
  if (index.numel() <= kLongestSumOntoValue || !index.is_cpu() || !workarounds_enabled()) {
    return index.numel();
  }
  // Values may share a counter, so the table stays small and takes unchecked indices too.
  constexpr uint64_t kCounters = uint64_t{1} << 14;
  std::vector<int64_t> counts(kCounters);
  for_each_host_index(index,
                      [&](int64_t value) { ++counts[static_cast<uint64_t>(value) % kCounters]; });
  return std::ranges::max(counts);
}

}  // namespace assay::ops::workarounds
