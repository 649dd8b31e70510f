#include "cli/commands/report.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "harness/support/error.hpp"
#include "reports/dashboard/site.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::cli {
namespace {

/// Enough for runs/device/year/month/day.
constexpr int kDeepestSearch = 4;

bool is_run(const Path& folder) {
  std::error_code unreadable;
  return exists(symlink_status(folder / reports::kResultsFile, unreadable)) ||
         exists(folder / reports::kTimingsFile, unreadable);
}

/// Of a run that died or lost its results, which the site must name.
bool has_remains(const Path& folder) {
  std::error_code unreadable;
  return exists(folder / "junit.xml", unreadable) || exists(folder / "failures", unreadable);
}

std::vector<Path> subfolders_of(const Path& folder) {
  std::vector<Path> folders;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable) && !entry.path().filename().string().starts_with('.')) {
      folders.push_back(entry.path());
    }
  }
  std::ranges::sort(folders);
  return folders;
}

/// The folder if it is a run, and otherwise the runs below it. What is inside a run, such as
/// `earlier`, counts only if it is named.
std::vector<Path> runs_in(const Path& folder, int depth = 0) {
  if (is_run(folder)) {
    return {folder};
  }
  std::vector<Path> runs;
  if (depth < kDeepestSearch) {
    for (const Path& subfolder : subfolders_of(folder)) {
      std::ranges::move(runs_in(subfolder, depth + 1), std::back_inserter(runs));
    }
  }
  return runs.empty() && has_remains(folder) ? std::vector{folder} : runs;
}

/// Each run once, however often it is named. A name that leads to no run is kept, for the site to
/// report: it may be a nightly run that died. The site's own folder is not, since `*` may match it.
std::vector<Path> find_runs(const std::vector<std::string>& names, const Path& site) {
  std::vector<Path> runs;
  std::set<Path> seen;
  for (const std::string& name : names) {
    Path path = name;
    if (!exists(path)) {
      throw Error("{}: there is no such folder", name);
    }
    if (path.filename() == reports::kResultsFile) {
      path = path.has_parent_path() ? path.parent_path() : ".";
    }
    std::vector<Path> found = runs_in(path);
    if (std::error_code no_site; found.empty() && !equivalent(path, site, no_site)) {
      found = {path};
    }
    std::ranges::copy_if(found, std::back_inserter(runs),
                         [&](const Path& run) { return seen.insert(canonical(run)).second; });
  }
  return runs;
}

}  // namespace

Exit report(const ReportFlags& flags) {
  const Path folder = flags.out;
  if (folder.empty() || (exists(folder) && !is_directory(folder))) {
    throw Error("--out: expected a folder but received '{}'", flags.out);
  }
  const auto [runs, problems] = reports::dashboard::write_site(
      folder, find_runs(flags.folders, folder), find_runs(flags.baselines, folder));
  for (const std::string& problem : problems) {
    fmt::print(stderr, "assay: left out {}\n", problem);
  }
  if (runs == 0) {
    throw Error("found no run that can be read, so {} is unchanged", folder.string());
  }
  fmt::print("{} run{} in {}\n", runs, runs == 1 ? "" : "s",
             (folder / reports::dashboard::kPageFile).string());
  return Exit::held;
}

}  // namespace assay::cli
