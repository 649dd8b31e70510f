#include "reports/store/run_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/dashboard/site.hpp"
#include "reports/formats/job_page.hpp"
#include "reports/formats/junit.hpp"

namespace assay::reports {
namespace {

constexpr std::string_view kJunitFile = "junit.xml";
constexpr std::string_view kSummaryFile = "summary.md";

std::vector<Path> contents_of_run(const Path& folder) {
  std::vector<Path> paths;
  for (const std::string_view name :
       {kResultsFile, kJunitFile, kSummaryFile, kTimingsFile, kFailuresFolder, kAgainstFolder,
        dashboard::kPageFile, dashboard::kFilesFolder}) {
    if (exists(symlink_status(folder / name))) {
      paths.push_back(folder / name);
    }
  }
  return paths;
}

bool is_within(const Path& outer, const Path& inner) {
  const Path way = weakly_canonical(inner).lexically_relative(weakly_canonical(outer));
  return !way.empty() && *way.begin() != "..";
}

void write_dashboard(const Path& folder, const StoredRun* baseline) {
  try {
    dashboard::write_site(
        folder, {folder},
        baseline == nullptr ? std::vector<Path>() : std::vector{baseline->folder});
  } catch (const std::exception& error) {
    fmt::print(stderr, "assay: the dashboard was not written: {}\n", error.what());
  }
}

}  // namespace

void prepare_folder(const Path& folder) {
  create_directories(folder);
  const std::vector<Path> contents = contents_of_run(folder);
  if (contents.empty()) {
    return;
  }
  const Path earlier = make_numbered_folder(folder / "earlier");
  for (const Path& path : contents) {
    rename(path, earlier / path.filename());
  }
}

bool would_move(const Path& folder, const Path& path) {
  return std::ranges::any_of(contents_of_run(folder),
                             [&](const Path& content) { return is_within(content, path); });
}

StoredRun write_run(const Path& folder, const Json& document, const WriteOptions& options) {
  write_file(folder / kResultsFile,
             document.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  StoredRun run = read_run(folder);
  write_file(folder / kJunitFile, junit_xml(run));
  write_file(folder / kSummaryFile, job_page(run, options.baseline));
  if (!options.interim) {
    write_dashboard(folder, options.baseline);
  }
  return run;
}

}  // namespace assay::reports
