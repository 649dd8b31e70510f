#include "cli/run/rations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/run/suites.hpp"
#include "harness/support/hash.hpp"

namespace assay::cli {
namespace {

std::int64_t generated_share_of(std::int64_t cases_per_op) { return (cases_per_op + 3) / 4; }

void ration_cases(const CheckFlags& flags, Settings& settings, std::vector<Check>& checks) {
  settings.cases = generated_share_of(settings.subject.cases_per_op.value_or(0));
  std::erase_if(checks, [&](const Check& check) {
    return flags.checks.empty() && (check.is_law || check.name == "sweep");
  });
  for (KnownFinding& finding : settings.known) {
    // Each case would cost a compilation, to learn of another library.
    if (flags.subject.known.empty() && finding.subject != settings.subject.name) {
      finding.pinned.reset();
    }
  }
}

void keep_some_ops(std::vector<Check>& checks, std::int64_t count, std::uint64_t seed) {
  std::vector<Topic> topics = topics_of(checks);
  std::ranges::sort(topics, {}, [&](const Topic& topic) {
    return stable_hash(fmt::format("{} {}", topic.name, seed));
  });
  const auto kept = std::span(topics).first(std::min(count, std::ssize(topics)));
  std::erase_if(checks,
                [&](const Check& check) { return std::ranges::count(kept, check.topic) == 0; });
}

}  // namespace

void ration(const CheckFlags& flags, Settings& settings, std::vector<Check>& checks) {
  Description& subject = settings.subject;
  settings.compiles = subject.cases_per_op.has_value();
  const bool wants_more = !flags.always_rationed && (flags.thorough || flags.cases);
  if (wants_more) {
    subject.cases_per_op.reset();
  }
  if (wants_more || !flags.ops.globs.empty() || !flags.ops.families.empty()) {
    subject.ops_per_run.reset();
  }
  if (subject.cases_per_op) {
    ration_cases(flags, settings, checks);
  }
  if (subject.ops_per_run) {
    keep_some_ops(checks, *subject.ops_per_run, flags.seed);
  }
}

std::vector<std::string> remarks_on_rations(const Description& subject) {
  std::vector<std::string> remarks;
  if (subject.cases_per_op) {
    remarks.push_back(fmt::format(
        "left out, because {} compiles for each shape: the laws, the sweep, and all but {} stored "
        "and {} generated cases of each op; --thorough runs them all",
        subject.name, *subject.cases_per_op, generated_share_of(*subject.cases_per_op)));
  }
  if (subject.ops_per_run) {
    remarks.push_back(
        fmt::format("left out too: all but {} ops, which the seed chose; --op or --family runs any",
                    *subject.ops_per_run));
  }
  return remarks;
}

}  // namespace assay::cli
