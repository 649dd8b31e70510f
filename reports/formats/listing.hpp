#pragma once

#include <string>
#include <vector>

namespace assay::reports {

/// A titled list in a report, which can be shown on a terminal or as Markdown.
struct Listing {
  struct Item {
    std::string name;
    std::string detail;
    /// A shell command that goes with it. Empty: none.
    std::string command;
  };

  std::string title;
  std::vector<Item> items;
};

/// Both give nothing for an empty listing, and only count the items past a limit.
std::string as_text(const Listing& listing);
std::string as_markdown(const Listing& listing);

}  // namespace assay::reports
