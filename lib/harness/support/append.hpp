#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

namespace assay::harness {

template <class Item>
void append(std::vector<Item>& items, std::vector<Item> more) {
  std::ranges::move(more, std::back_inserter(items));
}

}  // namespace assay::harness
