#include "cli/run/suites.hpp"

#include <algorithm>

#include "cases/suite/golden_suite.hpp"
#include "cases/suite/workload_suite.hpp"
#include "cli/installation.hpp"
#include "cli/options/globs.hpp"
#include "cli/options/subject_settings.hpp"
#include "e2e/collective/suite.hpp"
#include "e2e/judge/suite.hpp"
#include "e2e/runtime/suite.hpp"
#include "harness/support/append.hpp"
#include "harness/support/error.hpp"
#include "property/suite/property_suite.hpp"

namespace assay::cli {
namespace {

std::vector<Check> checks_beyond_ops(const CheckFlags& flags) {
  std::vector<Check> checks;
  // These suites call the C ABI.
  if (flags.subject.is_framework()) {
    return checks;
  }
  if (has_suite(flags, "runtime")) {
    append(checks, property::runtime::checks());
  }
  if (has_suite(flags, "e2e")) {
    append(checks, e2e::checks({.workers = flags.subject.job_options(),
                                .cases_folder = installation::cases_folder(),
                                .weights = flags.weights,
                                .thorough = flags.thorough,
                                .asked_for = flags.ops.globs}));
  }
  if (has_suite(flags, "collective")) {
    append(checks, property::collective::checks(flags.subject.job_options()));
  }
  return checks;
}

bool has_any(const Topic& topic, const std::vector<DType>& dtypes) {
  return dtypes.empty() || std::ranges::find_first_of(topic.dtypes, dtypes) != topic.dtypes.end();
}

/// The checks of values stand for the op in each dtype and direction. For a law, one row says it.
void record_absence(Session& session, const Check& check, const std::string& reason) {
  const bool is_of_values = !check.is_law && check.name != "sweep";
  for (const DType dtype : check.topic.dtypes) {
    if (!session.wants(dtype)) {
      continue;
    }
    session.record(dtype, {Direction::forward, Status::unsupported, "", reason});
    if (!is_of_values) {
      return;
    }
    for (const Direction direction : {Direction::backward, Direction::second}) {
      if (direction <= last_direction(session.op(), dtype)) {
        session.record(dtype, {direction, Status::unsupported, "", reason});
      }
    }
  }
}

/// Spares the generators and the reference the cases of an op that the subject does not have.
Check unless_absent(const Check& check) {
  Check guarded = check;
  guarded.run = [check](Session& session) {
    const std::optional<std::string> reason = absence_of(check.topic.name, session.subject());
    if (!reason) {
      check.run(session);
    } else if (session.round() == 0) {
      record_absence(session, check, *reason);
    }
  };
  return guarded;
}

}  // namespace

bool has_suite(const CheckFlags& flags, std::string_view name) {
  return std::ranges::find(flags.suites, name) != flags.suites.end();
}

std::vector<Check> matching_checks(const CheckFlags& flags, const std::vector<DType>& dtypes) {
  std::vector<Check> others = checks_beyond_ops(flags);
  std::vector<Topic> topics = flags.ops.select(topics_of(others));
  std::erase_if(topics, [&](const Topic& topic) { return !has_any(topic, dtypes); });
  std::erase_if(others, [&](const Check& check) {
    return std::ranges::count(topics, check.topic) == 0 || !has_any(check.topic, dtypes);
  });

  std::vector<Check> checks;
  if (has_suite(flags, "golden")) {
    checks = cases::golden_checks(installation::cases_folder(), ops_among(topics),
                                  flags.subject.tf32, /*strict=*/flags.subject.is_op_library());
  }
  append(checks, cases::workload_checks(flags.workloads, ops_among(topics)));
  append(checks, std::move(others));
  if (has_suite(flags, "property")) {
    append(checks, property::property_checks(ops_among(topics), flags.checks));
  }
  keep_matching(checks, flags.checks, "check",
                [](const Check& check) { return std::string_view(check.name); });
  const bool may_be_partial = !flags.subject.is_op_library() || !flags.subject.settings.empty();
  for (Check& check : checks) {
    if (may_be_partial && check.topic.op != nullptr) {
      check = unless_absent(check);
    }
  }
  return checks;
}

std::vector<Check> select_checks(const CheckFlags& flags, const std::vector<DType>& dtypes) {
  CheckFlags whole = flags;
  whole.ops.shard.clear();
  std::vector<Check> checks = matching_checks(whole, dtypes);
  if (checks.empty()) {
    throw Error("the filters leave nothing to check");
  }
  if (!flags.ops.shard.empty()) {
    const std::vector<Check> others = checks_beyond_ops(flags);
    const std::vector<Topic> own = flags.ops.select(topics_of(others));
    std::erase_if(checks,
                  [&](const Check& check) { return std::ranges::count(own, check.topic) == 0; });
  }
  return checks;
}

std::vector<Topic> topics_of(const std::vector<Check>& checks) {
  std::vector<Topic> distinct;
  for (const Check& check : checks) {
    if (std::ranges::count(distinct, check.topic) == 0) {
      distinct.push_back(check.topic);
    }
  }
  return distinct;
}

}  // namespace assay::cli
