#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "harness/support/error.hpp"
#include "harness/support/files.hpp"
#include "harness/support/temporary_folder.hpp"
#include "perf/benchmarks/benchmark.hpp"
#include "perf/timing/process_cost.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::perf {
namespace {

using Words = std::vector<std::string>;

// For each op.
constexpr int kForwardCases = 4;
constexpr int kBackwardCases = 2;

// About one visit to each dtype, direction and regime of these ops, as in a default run.
constexpr int kUsualCases = 50;
constexpr std::string_view kScaledOps = "tanh_op,softmax";

constexpr std::int64_t kUsualRows = 16;
constexpr std::int64_t kRowLength = 1024;

/// A command line without the program, and what its run must have done.
struct Errand {
  Words words;
  /// Asked once the run has succeeded.
  std::function<std::int64_t()> comparisons;
};

/// Makes an errand whose files are in the given folder.
using Plan = std::function<Errand(const Path&)>;

/// A backward case is judged forward too. With `only`, it counts once.
std::int64_t comparisons_in(const Path& folder, std::optional<Direction> only) {
  std::int64_t total = 0;
  for (const reports::StoredResult& result : reports::read_run(folder).results) {
    total += !only || result.direction == name_of(*only) ? result.cases : 0;
  }
  return total;
}

Plan checking(const Words& flags, std::optional<Direction> only = std::nullopt) {
  return [=](const Path& folder) {
    const Path out = folder / "run";
    Words words = {"check", "--jobs", "1", "--out", out};
    words.insert(words.end(), flags.begin(), flags.end());
    return Errand{words, [=] { return comparisons_in(out, only); }};
  };
}

Plan generating(Direction direction, int cases) {
  return checking(
      {"--suite", "property", "--check", fmt::format("differential-{}", name_of(direction)),
       "--cases", std::to_string(cases)},
      direction);
}

Plan with_cases(int cases) {
  return checking({"--suite", "property", "--check", "differential", "--op",
                   std::string(kScaledOps), "--cases", std::to_string(cases)});
}

Json random_matrix(std::int64_t rows, int seed) {
  return {{"dtype", "f32"},
          {"shape", {rows, kRowLength}},
          {"data", {{"uniform", {-1, 1}}, {"seed", seed}}}};
}

/// Replays softmax with its gradient. The exit status is 0 only if both directions were compared.
Plan with_rows(std::int64_t rows) {
  return [=](const Path& folder) {
    const Json test = {{"format", 1},
                       {"op", "softmax"},
                       {"args", {{"t", random_matrix(rows, 1)}, {"dim", 1}}},
                       {"upstream", random_matrix(rows, 2)}};
    const Path file = folder / "softmax.json";
    write_file(file, format_json(test));
    return Errand{{"replay", file}, [] { return 2; }};
  };
}

std::string end_of(const Path& log) {
  constexpr std::size_t kLongestExcerpt = 1500;
  const std::string text = read_file(log);
  return text.substr(text.size() - std::min(text.size(), kLongestExcerpt));
}

Sample measure(const Path& program, const Plan& plan) {
  const TemporaryFolder folder;
  const Errand errand = plan(folder.path());
  Words command = {program};
  command.insert(command.end(), errand.words.begin(), errand.words.end());

  const Path log = folder.path() / "log.txt";
  const ProcessCost cost = run_process(command, log);
  const std::int64_t comparisons = cost.succeeded ? errand.comparisons() : 0;
  if (comparisons == 0) {
    throw Error("{} {}:\n{}", fmt::join(command, " "),
                cost.succeeded ? "compared nothing" : "failed", end_of(log));
  }
  return {cost.seconds,
          cost.cpu_seconds,
          {{"items_per_second", static_cast<double>(comparisons) / cost.cpu_seconds},
           {"peak_bytes", static_cast<double>(cost.peak_bytes)}}};
}

}  // namespace

std::vector<Benchmark> suite_benchmarks(const Path& assay_program) {
  const auto benchmark = [&](std::string_view name, const Plan& plan) {
    return Benchmark{.name = fmt::format("suite/{}", name),
                     .topic = bench_topic("suite"),
                     .measure = [=] { return measure(assay_program, plan); }};
  };
  // One small case starts the driver and both workers, as all but the golden suite must.
  const Plan start_up = checking({"--suite", "property", "--check", "differential-forward", "--op",
                                  "tanh_op", "--dtype", "f32", "--cases", "1"});
  return {benchmark("start-up", start_up),
          benchmark("golden", checking({"--suite", "golden"})),
          benchmark("generated/forward", generating(Direction::forward, kForwardCases)),
          benchmark("generated/backward", generating(Direction::backward, kBackwardCases)),
          benchmark("cases/1x", with_cases(kUsualCases)),
          benchmark("cases/10x", with_cases(10 * kUsualCases)),
          benchmark("size/1x", with_rows(kUsualRows)),
          benchmark("size/10x", with_rows(10 * kUsualRows))};
}

}  // namespace assay::perf
