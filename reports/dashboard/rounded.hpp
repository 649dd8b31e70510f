#pragma once

#include <fmt/format.h>

#include <charconv>
#include <string>

namespace assay::reports::dashboard {

/// With no more digits than the page shows, which halves the size of its data.
inline double rounded(double value) {
  const std::string text = fmt::format("{:.4g}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace assay::reports::dashboard
