#include "cli/commands/compare.hpp"

#include <fmt/format.h>

#include <fstream>

#include "harness/support/error.hpp"
#include "reports/compare/comparison_text.hpp"

namespace assay::cli {
namespace {

/// A file is replaced in one step. A pipe, a device or a link, such as /dev/stdout, is written to.
void write_page(const Path& path, const std::string& page) {
  if (!exists(symlink_status(path)) || is_regular_file(symlink_status(path))) {
    write_file(path, page);
  } else if (std::ofstream stream(path); !(stream << page << std::flush)) {
    throw Error("{}: cannot be written", path.string());
  }
}

}  // namespace

Exit compare(const CompareFlags& flags) {
  const reports::StoredRun old_run = reports::read_run(flags.old_folder);
  return print_comparison(old_run, reports::read_run(flags.new_folder), flags);
}

Exit print_comparison(const reports::StoredRun& old_run, const reports::StoredRun& new_run,
                      const CompareFlags& flags) {
  const reports::Comparison comparison = reports::compare_runs(
      old_run, new_run,
      flags.least_effect ? *flags.least_effect / 100 : reports::kDefaultLeastEffect);
  const bool refused = !comparison.refusal.empty();
  if (refused) {
    fmt::print(stderr, "assay: {} and {} were {}\n", old_run.folder.string(),
               new_run.folder.string(), reports::verdict_of(comparison));
  } else {
    fmt::print("{}", reports::comparison_text(comparison, old_run, new_run));
    std::fflush(stdout);
  }
  if (!flags.markdown.empty()) {
    write_page(flags.markdown, reports::comparison_markdown(comparison, old_run, new_run));
  }
  if (refused) {
    return Exit::could_not_run;
  }
  return comparison.regressions() > 0 ? Exit::failed : Exit::held;
}

}  // namespace assay::cli
