#include "reports/formats/ranking.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "harness/support/mapped.hpp"
#include "reports/store/coverage.hpp"

namespace assay::reports {
namespace {

using harness::Severity;

constexpr std::size_t kMostOpsInTitle = 4;

/// One mistake in a formula shows in several outputs, and as any of these.
std::string kind_of(const StoredFailure& failure) {
  for (const std::string_view ending : {"values", "non-finite", "precision", "bias"}) {
    if (failure.cause.ends_with(ending)) {
      return "values";
    }
  }
  return failure.cause;
}

/// In these suites the check is a planted fault or a benchmark, and no other view of the op.
std::string_view own_check_of(const StoredResult& result) {
  return result.suite == "mutate" || result.suite == "bench" ? result.check : std::string_view();
}

using Key = std::array<std::string, 5>;

Key key_of(const StoredResult& result, const StoredFailure& failure) {
  if (!failure.inherited.empty()) {
    return {"", failure.inherited};
  }
  // Forward comes first: a wrong gradient often follows from it.
  return {result.op, result.direction == "forward" ? "" : result.direction, kind_of(failure),
          std::string(own_check_of(result)), result.switches};
}

/// Of equally bad failures, the easiest to follow: a shrunk case in the commonest dtype.
auto clarity_of(const Cause::Member& member) {
  return std::tuple(member.failure.severity, !member.failure.case_file.empty(),
                    member.result->check == "differential", member.result->dtype == "f32");
}

/// Within a severity, neither the models that use a wrong op nor its further causes may crowd out
/// the other ops.
enum class Weight : std::uint8_t { first_of_op, without_case, further };

}  // namespace

std::string Cause::name() const {
  std::set<std::string_view> ops;
  std::set<std::string_view> dtypes;
  for (const Member& member : members) {
    ops.insert(member.result->op);
    dtypes.insert(member.result->dtype);
  }
  if (is_inherited()) {
    std::vector<std::string_view> named(ops.begin(), ops.end());
    named.resize(std::min(named.size(), kMostOpsInTitle));
    return fmt::format("{}, in {}{}", worst().failure.inherited, fmt::join(named, " "),
                       named.size() < ops.size() ? " ..." : "");
  }
  const StoredResult& result = *worst().result;
  std::string text = fmt::format("{} {}, {}", result.op, result.direction, fmt::join(dtypes, " "));
  for (const std::string_view part : {own_check_of(result), std::string_view(result.switches)}) {
    text += part.empty() ? "" : fmt::format(", {}", part);
  }
  return text;
}

std::vector<Cause> rank_causes(const StoredRun& run) {
  std::map<Key, Cause> by_key;
  for (const StoredResult& result : run.results) {
    // A stage that could not run is no fault of the subject's.
    if (is_broken_stage(result)) {
      continue;
    }
    for (StoredFailure& failure : failures_in(result)) {
      Cause& cause = by_key[key_of(result, failure)];
      cause.members.push_back({&result, std::move(failure)});
    }
  }
  std::multimap<std::tuple<bool, int, Weight>, Cause> ranked;
  std::set<std::pair<std::string_view, Severity>> seen;
  for (auto& [key, cause] : by_key) {
    cause.id = fmt::to_string(fmt::join(key, "/"));
    std::ranges::stable_sort(cause.members, std::ranges::greater(), clarity_of);
    Weight weight =
        cause.worst().failure.case_file.empty() ? Weight::without_case : Weight::first_of_op;
    if (!cause.is_inherited() && !seen.emplace(cause.worst().result->op, cause.severity()).second) {
      weight = Weight::further;
    }
    const std::tuple rank(cause.is_inherited(), -static_cast<int>(cause.severity()), weight);
    ranked.emplace(rank, std::move(cause));
  }
  return harness::mapped(ranked, [](auto& entry) { return std::move(entry.second); });
}

}  // namespace assay::reports
