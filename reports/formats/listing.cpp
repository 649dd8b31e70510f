#include "reports/formats/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "reports/formats/text.hpp"

namespace assay::reports {
namespace {

constexpr std::size_t kMostItemsOnTerminal = 100;
// With these, the longest page stays under the 1 MiB that GitHub shows for a step.
constexpr std::size_t kMostItemsOnPage = 20;
constexpr std::size_t kLongestName = 160;
constexpr std::size_t kLongestDetail = 300;
constexpr std::size_t kLongestCommand = 1000;

std::span<const Listing::Item> first_items(const Listing& listing, std::size_t most) {
  return {listing.items.data(), std::min(listing.items.size(), most)};
}

std::string rest_of(const Listing& listing, std::size_t shown, std::string_view lead) {
  return listing.items.size() <= shown
             ? ""
             : fmt::format("{}and {} more\n", lead, listing.items.size() - shown);
}

}  // namespace

std::string as_text(const Listing& listing) {
  if (listing.items.empty()) {
    return "";
  }
  std::string text = fmt::format("{} ({})\n", listing.title, listing.items.size());
  for (const auto& [name, detail, command] : first_items(listing, kMostItemsOnTerminal)) {
    text += fmt::format("  {}: {}\n", clipped(name, kLongestName), clipped(detail, kLongestDetail));
    if (!command.empty()) {
      text += fmt::format("      {}\n", printable(command));
    }
  }
  return text + rest_of(listing, kMostItemsOnTerminal, "  ") + '\n';
}

std::string as_markdown(const Listing& listing) {
  if (listing.items.empty()) {
    return "";
  }
  std::string title = listing.title;
  title.front() = static_cast<char>(std::toupper(title.front()));
  std::string text = fmt::format("### {} ({})\n\n", title, listing.items.size());
  for (const auto& [name, detail, command] : first_items(listing, kMostItemsOnPage)) {
    text += fmt::format("- **{}**: {}", markdown_text(clipped(name, kLongestName)),
                        markdown_text(clipped(detail, kLongestDetail)));
    if (!command.empty()) {
      text += "\\\n  " + markdown_code(clipped(command, kLongestCommand));
    }
    text += '\n';
  }
  return text + rest_of(listing, kMostItemsOnPage, "- ") + '\n';
}

}  // namespace assay::reports
