#include "cli/nightly/plan.hpp"

#include <algorithm>
#include <iterator>
#include <random>

#include "cli/installation.hpp"
#include "cli/nightly/benchmarks.hpp"
#include "cli/nightly/regressions.hpp"
#include "cli/run/suites.hpp"
#include "property/suite/large_index.hpp"

namespace assay::cli::nightly {
namespace {

std::vector<Check> listed_checks(const CheckFlags& flags) { return matching_checks(flags, {}); }

/// A short nightly run covers every op against the reference before any law, and leaves out other
/// ops than the one before.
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

Stage attention_stage(const CheckFlags& base, const std::string& back_end) {
  CheckFlags flags = with_suites(base, {"golden", "property", "runtime"});
  flags.ops.globs = {"scaled_dot_product_attention", "cuda_attention"};
  flags.subject.attention = back_end;
  return {"attention-" + back_end, 1.0 / 4, flags, generated_checks};
}

/// The cases of the golden and property stages again. It leaves out the laws, whose invalid calls
/// bare libtorch is not meant to survive.
Stage raw_stage(const CheckFlags& base) {
  CheckFlags flags = with_suites(base, {"golden", "property"});
  flags.checks = {"values", "distribution", "differential"};
  flags.subject.raw = true;
  return {"raw", 1.0 / 3, flags, with_regressions, Duty::one_comparison};
}

/// Each case takes most of the memory, and seconds.
Stage large_index_stage(const CheckFlags& base) {
  CheckFlags flags = with_suites(base, {"property"});
  flags.checks = {std::string(property::kLargeIndexCheck)};
  flags.jobs = 1;
  return {.name = flags.checks.front(),
          .share = 1.0 / 5,
          .flags = flags,
          .checks = generated_checks,
          .duty = Duty::none,
          .shortest = std::chrono::seconds(30)};
}

Stage search_stage(const CheckFlags& base) {
  CheckFlags flags = with_suites(base, {"property"});
  flags.thorough = false;
  ++flags.seed;
  return {.name = "search",
          .share = 1.0 / 4,
          .flags = flags,
          .checks = endless_checks,
          .duty = Duty::one_comparison,
          .endless = true};
}

/// Its checks take a whole GPU's memory, or start processes on every GPU, so they run one by one.
Stage gpu_stage(const CheckFlags& base, const std::string& suite, double share) {
  CheckFlags flags = with_suites(base, {suite});
  flags.jobs = 1;
  return {
      .name = suite, .share = share, .flags = flags, .checks = listed_checks, .is_for_gpu = true};
}

}  // namespace

std::vector<Stage> plan(const CheckFlags& base) {
  std::vector<Stage> stages = {gpu_stage(base, "runtime", 1.0 / 4),
                               {"golden", 1.0 / 2, with_suites(base, {"golden"}), with_regressions},
                               {"e2e", 1.0 / 2, with_suites(base, {"e2e"}), listed_checks},
                               gpu_stage(base, "collective", 1.0 / 3)};
  // Only Assay's own op library is known to have the switches of the attention and raw stages.
  const bool has_switches = base.subject.is_op_library();
  if (has_switches && parse_device(base.subject.device).type == DeviceType::cuda) {
    for (const std::string& back_end : kAttentionBackEnds) {
      stages.push_back(attention_stage(base, back_end));
    }
  }
  stages.push_back({"property", 2.0 / 3, with_suites(base, {"property"}), generated_checks});
  if (has_switches) {
    stages.push_back(raw_stage(base));
  }
  stages.push_back(large_index_stage(base));
  stages.push_back(search_stage(base));
  // A new stage goes above this one, which may take all the time that is left.
  if (!base.subject.is_framework()) {
    stages.push_back(benchmark_stage(base));
  }
  return stages;
}

}  // namespace assay::cli::nightly
