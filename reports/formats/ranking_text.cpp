#include "reports/formats/ranking_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "harness/support/mapped.hpp"
#include "reports/formats/ranking.hpp"
#include "reports/formats/text.hpp"

namespace assay::reports {
namespace {

using harness::Severity;
using Causes = std::span<const Cause>;

constexpr std::size_t kMostOwnListed = 50;
constexpr std::size_t kMostInheritedListed = 20;
constexpr std::size_t kMostShownInFull = 10;
constexpr std::size_t kLongestCauseName = 120;
constexpr std::size_t kLongestMessageInLine = 80;
constexpr std::size_t kLongestMessageOnPage = 300;
constexpr std::size_t kLongestReplay = 1000;

/// "1 crash, 5 wrong".
std::string count_by_severity(Causes causes) {
  std::map<Severity, int, std::greater<>> counts;
  for (const Cause& cause : causes) {
    ++counts[cause.severity()];
  }
  const auto parts = harness::mapped(counts, [](const auto& entry) {
    return fmt::format("{} {}", entry.second, name_of(entry.first));
  });
  return fmt::to_string(fmt::join(parts, ", "));
}

/// The subject's own causes, or the inherited ones.
struct Section {
  std::string title;
  Causes listed;
  /// "and 30 more (4 inexact, 26 edge)...". Empty if all are listed.
  std::string rest;
};

std::vector<Section> sections_of(Causes causes) {
  std::vector<Section> sections;
  const auto add = [&](std::string_view title, Causes part, std::size_t most) {
    if (part.empty()) {
      return;
    }
    const Causes rest = part.subspan(std::min(most, part.size()));
    sections.push_back(
        {fmt::format("{} ({}: {})", title, counted(part.size(), "cause"), count_by_severity(part)),
         part.first(part.size() - rest.size()),
         rest.empty() ? ""
                      : fmt::format("and {} more ({}), which the dashboard lists", rest.size(),
                                    count_by_severity(rest))});
  };
  const std::size_t own = causes.size() - std::ranges::count_if(causes, &Cause::is_inherited);
  add("Failures, the worst first", causes.first(own), kMostOwnListed);
  add("Inherited failures, which match recorded faults of libtorch", causes.subspan(own),
      kMostInheritedListed);
  return sections;
}

std::string line_of(const Cause& cause) {
  const StoredFailure& failure = cause.worst().failure;
  return fmt::format(
      "  {:<8} {}{}: {}{}{}\n", name_of(cause.severity()),
      cause.is_inherited() ? "libtorch's " : "", clipped(cause.name(), kLongestCauseName),
      clipped(failure.message, kLongestMessageInLine), failure.case_file.empty() ? "" : "  ",
      clipped(failure.case_file, kLongestCauseName));
}

}  // namespace

std::string failures_text(const StoredRun& run) {
  const std::vector<Cause> causes = rank_causes(run);
  std::string text;
  for (const auto& [title, listed, rest] : sections_of(causes)) {
    text += title + '\n';
    for (const Cause& cause : listed) {
      text += line_of(cause);
    }
    text += rest.empty() ? "\n" : fmt::format("  {}\n\n", rest);
  }
  // The first cause of each op.
  std::set<std::string_view> shown;
  for (const Cause& cause : causes) {
    const auto& [result, failure] = cause.worst();
    if (shown.size() < kMostShownInFull && shown.insert(result->op).second) {
      text += printable(describe_failure(run, *result, failure)) + '\n';
    }
  }
  return text;
}

std::string failures_markdown(const StoredRun& run) {
  const std::vector<Cause> causes = rank_causes(run);
  std::string text;
  for (const auto& [title, listed, rest] : sections_of(causes)) {
    text += fmt::format("### {}\n\n", title);
    for (const Cause& cause : listed) {
      const StoredFailure& failure = cause.worst().failure;
      const std::string command = clipped(run.replay_command(failure), kLongestReplay);
      text += fmt::format("- **{}** {}{}: {}{}\n", name_of(cause.severity()),
                          cause.is_inherited() ? "libtorch's " : "",
                          markdown_text(clipped(cause.name(), kLongestCauseName)),
                          markdown_text(clipped(failure.message, kLongestMessageOnPage)),
                          command.empty() ? "" : "\\\n  " + markdown_code(command));
    }
    text += rest.empty() ? "\n" : fmt::format("- {}\n\n", rest);
  }
  return text;
}

std::string failures_in_brief(const StoredRun& run) {
  const std::vector<Cause> causes = rank_causes(run);
  if (causes.empty()) {
    return "";
  }
  std::vector<std::string_view> ops;
  for (const Cause& cause : causes) {
    for (const Cause::Member& member : cause.members) {
      if (std::ranges::count(ops, member.result->op) == 0) {
        ops.push_back(member.result->op);
      }
    }
  }
  std::string text = fmt::format("failing: {}\n", short_list(ops));
  if (run.fail_on > Severity::edge) {
    const auto gated = std::ranges::count_if(
        causes, [&](const Cause& cause) { return cause.severity() >= run.fail_on; });
    text += fmt::format("at or above --fail-on {}: {} of {}\n", name_of(run.fail_on), gated,
                        counted(causes.size(), "cause"));
  }
  return printable(text);
}

}  // namespace assay::reports
