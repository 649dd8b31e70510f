#pragma once

#include <span>
#include <string_view>

namespace assay::reports::dashboard {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

/// The files of page/. Embed.cmake defines this.
std::span<const PageFile> page_files();

}  // namespace assay::reports::dashboard
