#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/catalogue/signature.hpp"
#include "harness/support/error.hpp"
#include "harness/support/glob.hpp"

namespace assay::cli {

/// Keeps the items whose name matches any of the globs; no globs keep all. A glob that matches
/// nothing is an error, which suggests the nearest name.
template <class Item, class NameOf>
void keep_matching(std::vector<Item>& items, const std::vector<std::string>& globs,
                   std::string_view noun, NameOf name_of_item) {
  if (globs.empty() || items.empty()) {
    return;
  }
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Item& item : items) {
    names.push_back(std::invoke(name_of_item, item));
  }
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(names,
                             [&](std::string_view name) { return harness::matches(glob, name); })) {
      throw harness::Error("no {} matches '{}'; did you mean '{}'?", noun, glob,
                           harness::nearest_name(glob, names));
    }
  }
  std::erase_if(items, [&](const Item& item) {
    const std::string_view name = std::invoke(name_of_item, item);
    return std::ranges::none_of(
        globs, [&](const std::string& glob) { return harness::matches(glob, name); });
  });
}

}  // namespace assay::cli
