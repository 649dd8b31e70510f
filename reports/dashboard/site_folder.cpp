#include "reports/dashboard/site_folder.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"
#include "reports/dashboard/page_files.hpp"
#include "reports/dashboard/site.hpp"

namespace assay::reports::dashboard {
namespace {

using namespace harness;

// By these two an earlier dashboard is told from a user's files of the same names.
constexpr std::string_view kGeneratorTag = R"(<meta name="generator" content="assay dashboard">)";
constexpr std::string_view kFirstFile = "assay.css";

constexpr std::string_view kOverviewPlace = "@OVERVIEW@";
constexpr std::string_view kDataFolder = "data";

std::string_view text_of(std::string_view name) {
  return std::ranges::find(page_files(), name, &PageFile::name)->text;
}

/// JSON in ASCII, which suits any server's charset, and without a `<` that could end its element.
std::string script_text(const Json& data) {
  std::string text;
  for (const char letter : data.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    if (letter == '<') {
      text += R"(\u003c)";
    } else {
      text += letter;
    }
  }
  return text;
}

void write_styles_and_scripts(const Path& folder) {
  write_file(folder / kFirstFile, text_of(kFirstFile));
  for (const auto& [name, text] : page_files()) {
    if (name != kPageFile && name != kFirstFile) {
      write_file(folder / name, text);
    }
  }
}

void require_replaceable(const Path& path, bool is_replaceable) {
  if (!is_replaceable) {
    throw Error("{}: is not part of a dashboard, and would be overwritten; choose another folder",
                path.string());
  }
}

}  // namespace

SiteFolder::SiteFolder(Path folder) : folder_(std::move(folder)) {
  if (const Path page = folder_ / kPageFile; exists(page)) {
    require_replaceable(
        page, is_regular_file(page) && read_file(page).find(kGeneratorTag) != std::string::npos);
  }
  if (const Path files = folder_ / kFilesFolder; exists(files)) {
    require_replaceable(files,
                        is_directory(files) && (is_empty(files) || exists(files / kFirstFile)));
  }
}

void SiteFolder::write_data(const std::string& name, const Json& data) {
  const Path file = folder_ / kFilesFolder / kDataFolder / (name + ".js");
  {
    const std::scoped_lock lock(mutex_);
    if (data_files_.empty()) {
      write_styles_and_scripts(folder_ / kFilesFolder);
    }
    data_files_.insert(file);
  }
  write_file(file, fmt::format("receiveData(\"{}\", {});\n", name, script_text(data)));
}

void SiteFolder::finish(const Json& overview) {
  std::string page(text_of(kPageFile));
  page.replace(page.find(kOverviewPlace), kOverviewPlace.size(), script_text(overview));
  write_file(folder_ / kPageFile, page);
  for (const Path& file : files_in(folder_ / kFilesFolder / kDataFolder, ".js")) {
    if (!data_files_.contains(file)) {
      remove(file);
    }
  }
}

}  // namespace assay::reports::dashboard
