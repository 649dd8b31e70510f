#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "harness/support/plain_text.hpp"

// A subject's messages and a user's names may hold any bytes. These keep them from being read as
// anything but text.
namespace assay::reports {

using harness::printable;

/// On one line, and cut with "..." after `most_bytes`.
std::string clipped(std::string_view text, std::size_t most_bytes);

/// One line of text, for anywhere in a Markdown line but its start.
std::string markdown_text(std::string_view line);

/// One line of text as a Markdown code span.
std::string markdown_code(std::string_view line);

/// "58.5 us".
std::string format_seconds(double seconds);

/// "abs, add and 3 more": a dozen names at most.
std::string short_list(std::vector<std::string_view> names);

/// "1 regression", "2 regressions".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace assay::reports
