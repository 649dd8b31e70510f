#pragma once

#include <functional>
#include <ranges>
#include <type_traits>
#include <vector>

namespace assay::harness {

/// What `convert` makes of each item, in their order.
template <class Items, class Convert>
auto mapped(Items&& items, Convert convert) {
  std::vector<std::decay_t<std::invoke_result_t<Convert&, std::ranges::range_reference_t<Items>>>>
      results;
  results.reserve(std::ranges::size(items));
  for (auto&& item : items) {
    results.push_back(std::invoke(convert, item));
  }
  return results;
}

}  // namespace assay::harness
