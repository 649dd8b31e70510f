#include "harness/case/sample.hpp"

#include <algorithm>
#include <stdexcept>

namespace assay::harness {

Array picked(const Array& array, const std::vector<std::int64_t>& indices) {
  Array result = Array::zeros(array.dtype, {std::ssize(indices)});
  for (std::int64_t at = 0; at < std::ssize(indices); ++at) {
    result.copy_element(at, array, indices[at]);
  }
  return result;
}

Expected sampled(const Expected& expected, std::vector<std::int64_t> indices) {
  if (expected.rule || indices.empty()) {
    return expected;
  }
  const auto [lowest, highest] = std::ranges::minmax(indices);
  if (!expected.sample.empty() || lowest < 0 || highest >= expected.want.size()) {
    throw std::invalid_argument("cannot take this sample of " + expected.name);
  }
  Expected result{expected.name, expected.dtype, expected.shape, picked(expected.want, indices)};
  if (expected.bound) {
    result.bound = picked(*expected.bound, indices);
  }
  if (expected.spread) {
    result.spread = picked(*expected.spread, indices);
  }
  result.signed_zeros = expected.signed_zeros;
  result.sample = std::move(indices);
  return result;
}

}  // namespace assay::harness
