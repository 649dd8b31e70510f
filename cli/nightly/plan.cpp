#include "cli/nightly/plan.hpp"

#include <algorithm>
#include <iterator>
#include <random>

#include "cli/installation.hpp"
#include "cli/nightly/benchmarks.hpp"
#include "cli/nightly/regressions.hpp"
#include "cli/suites.hpp"

namespace assay::cli::nightly {
namespace {

std::vector<Check> listed_checks(const CheckFlags& flags) { return matching_checks(flags, {}); }

/// A short night covers every op against the reference before any law, and leaves out other ops
/// than the night before.
std::vector<Check> generated_checks(const CheckFlags& flags) {
  std::vector<Check> checks = listed_checks(flags);
  std::ranges::shuffle(checks, std::mt19937_64(flags.seed));
  std::ranges::stable_partition(checks,
                                [](const Check& check) { return check.name == "differential"; });
  return checks;
}

std::vector<Check> with_regressions(const CheckFlags& flags) {
  std::vector<Check> checks = regression_checks(installation::cases_folder() / "regressions");
  std::ranges::move(listed_checks(flags), std::back_inserter(checks));
  return checks;
}

std::vector<Check> endless_checks(const CheckFlags& flags) {
  std::vector<Check> checks = generated_checks(flags);
  std::erase_if(checks, [](const Check& check) { return !check.endless; });
  return checks;
}

CheckFlags with_suites(CheckFlags flags, std::vector<std::string> suites) {
  flags.suites = std::move(suites);
  return flags;
}

/// For checks that take a whole card's memory, or start processes on every card.
CheckFlags alone(CheckFlags flags) {
  flags.jobs = 1;
  return flags;
}

Stage attention_stage(const CheckFlags& night, const std::string& back_end) {
  CheckFlags flags = with_suites(night, {"golden", "property", "runtime"});
  flags.ops.globs = {"scaled_dot_product_attention", "cuda_attention"};
  flags.subject.attention = back_end;
  return {"attention-" + back_end, 1.0 / 6, flags, generated_checks};
}

/// The cases of the golden and property stages again. It leaves out the laws, whose invalid calls
/// bare libtorch is not meant to survive.
Stage raw_stage(const CheckFlags& night) {
  CheckFlags flags = with_suites(night, {"golden", "property"});
  flags.checks = {"values", "distribution", "differential"};
  flags.subject.raw = true;
  return {"raw", 3.0 / 4, flags, with_regressions};
}

Stage search_stage(const CheckFlags& night) {
  CheckFlags flags = with_suites(night, {"property"});
  flags.thorough = false;
  ++flags.seed;
  return {"search", 1, flags, endless_checks, /*endless=*/true};
}

}  // namespace

std::vector<Stage> plan(const CheckFlags& night) {
  std::vector<Stage> stages = {
      {"runtime", 1.0 / 4, alone(with_suites(night, {"runtime"})), listed_checks},
      {"golden", 1.0 / 2, with_suites(night, {"golden"}), with_regressions},
      {"e2e", 1.0 / 2, with_suites(night, {"e2e"}), listed_checks},
      {"collective", 1.0 / 3, alone(with_suites(night, {"collective"})), listed_checks},
      benchmark_stage(night),
      {"property", 2.0 / 3, with_suites(night, {"property"}), generated_checks}};
  // Only Assay's own op library is known to have these switches.
  if (night.subject.library.empty()) {
    if (parse_device(night.subject.device).type == DeviceType::cuda) {
      for (const std::string& back_end : kAttentionBackEnds) {
        stages.push_back(attention_stage(night, back_end));
      }
    }
    stages.push_back(raw_stage(night));
  }
  // A new stage goes above this one, which takes all the time that is left.
  stages.push_back(search_stage(night));
  return stages;
}

}  // namespace assay::cli::nightly
