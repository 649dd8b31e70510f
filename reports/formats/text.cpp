#include "reports/formats/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace assay::reports {
namespace {

bool continues_a_character(unsigned char byte) { return (byte & 0xC0U) == 0x80U; }

}  // namespace

std::string clipped(std::string_view text, std::size_t most_bytes) {
  std::size_t end = std::min(text.size(), most_bytes);
  while (end > 0 && end < text.size() && continues_a_character(text[end])) {
    --end;
  }
  std::string line = printable(text.substr(0, end));
  std::ranges::replace(line, '\n', ' ');
  return end < text.size() ? line + "..." : line;
}

std::string markdown_text(std::string_view line) {
  constexpr std::string_view kMarkup = "\\`*[]|~#$@";
  std::string text;
  unsigned char previous = ' ';
  for (const char letter : line) {
    // An underscore after a letter cannot open an emphasis, so the names of ops stay as they are.
    const bool may_emphasize = letter == '_' && std::isalnum(previous) == 0;
    if (letter == '<') {
      text += "&lt;";
    } else if (letter == '&') {
      text += "&amp;";
    } else if (may_emphasize || kMarkup.find(letter) != std::string_view::npos) {
      text += {'\\', letter};
    } else {
      text += letter;
    }
    previous = letter;
  }
  return text;
}

std::string markdown_code(std::string_view line) {
  std::string fence = "`";
  while (line.find(fence) != std::string_view::npos) {
    fence += '`';
  }
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", line);
}

std::string format_seconds(double seconds) {
  for (const std::string_view unit : {"s", "ms", "us"}) {
    if (seconds >= 1) {
      return fmt::format("{:.4g} {}", seconds, unit);
    }
    seconds *= 1000;
  }
  return fmt::format("{:.4g} ns", seconds);
}

std::string short_list(std::vector<std::string_view> names) {
  constexpr std::size_t kMostNames = 12;
  const std::size_t rest = names.size() - std::min(names.size(), kMostNames);
  names.resize(names.size() - rest);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     rest > 0 ? fmt::format(" and {} more", rest) : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace assay::reports
