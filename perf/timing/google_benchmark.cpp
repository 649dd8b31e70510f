#include "perf/timing/google_benchmark.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <exception>
#include <sstream>

#include "harness/support/hardware.hpp"
#include "reports/speed/speed.hpp"

namespace assay::perf {
namespace {

using benchmark::BenchmarkReporter;
using Run = BenchmarkReporter::Run;

class IterationCatcher : public BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    iterations = std::max<std::int64_t>(iterations, runs.front().iterations);
  }

  std::int64_t iterations = 1;
};

Run run_of(const Entry& entry, const SideRecord& side, const Sample& sample) {
  Run run;
  run.run_name.function_name = entry.benchmark->name + '/' + side.name;
  run.per_family_instance_index = 0;
  run.repetitions = std::ssize(side.samples);
  run.iterations = side.pace.iterations;
  run.time_unit = benchmark::kNanosecond;
  run.real_accumulated_time = sample.seconds * static_cast<double>(side.pace.iterations);
  run.cpu_accumulated_time = sample.cpu_seconds * static_cast<double>(side.pace.iterations);
  run.counters.insert(sample.counters.begin(), sample.counters.end());
  if (entry.bytes > 0) {
    run.counters["bytes_per_second"] = entry.bytes / sample.seconds;
  }
  if (entry.flops > 0) {
    run.counters["flops_per_second"] = entry.flops / sample.seconds;
  }
  if (side.instructions) {
    run.counters["instructions"] = *side.instructions;
  }
  return run;
}

Sample median_of(const std::vector<Sample>& samples) {
  const auto median = [&](double Sample::* member) {
    std::vector<double> values(samples.size());
    std::ranges::transform(samples, values.begin(), member);
    return reports::median_and_quartiles(values).value;
  };
  return {median(&Sample::seconds), median(&Sample::cpu_seconds)};
}

/// The repetitions, and their median.
std::vector<Run> runs_of(const Entry& entry, const SideRecord& side, std::int64_t family) {
  std::vector<Run> runs;
  runs.reserve(side.samples.size() + 1);
  for (const Sample& sample : side.samples) {
    runs.push_back(run_of(entry, side, sample));
  }
  Run& median = runs.emplace_back(run_of(entry, side, median_of(side.samples)));
  median.run_type = Run::RT_Aggregate;
  median.aggregate_name = "median";
  for (std::size_t index = 0; index < runs.size(); ++index) {
    runs[index].family_index = family;
    runs[index].repetition_index = static_cast<std::int64_t>(index);
  }
  return runs;
}

/// Google Benchmark's own way to add to the context is global, and a run may have two subjects.
Json context_of(const TimedSubject& timed, const Json& build) {
  const SubjectOptions& subject = timed.options().workers.subject;
  const auto on_or_off = [](bool setting) { return setting ? "on" : "off"; };
  return {{"executable", "assay"},
          {"assay_format", std::to_string(reports::kTimingsFormat)},
          {"hardware", hardware_of(build, subject.device)},
          {"libtorch", build.value("libtorch", "")},
          {"pytorch", timed.pytorch_version()},
          {reports::setting_key("device"), type_name(subject.device)},
          {reports::setting_key("tf32"), on_or_off(subject.tf32)},
          {reports::setting_key("cudnn_autotune"), on_or_off(timed.options().cudnn_autotune)},
          {reports::setting_key("deterministic"), on_or_off(subject.deterministic)},
          {reports::setting_key("attention"), subject.attention}};
}

}  // namespace

std::int64_t iterations_lasting(double seconds, const std::function<double(std::int64_t)>& run) {
  // An exception must not pass through the library's runner.
  std::exception_ptr thrown;
  const auto one_batch = [&](benchmark::State& state) {
    while (state.KeepRunningBatch(state.max_iterations)) {
      try {
        state.SetIterationTime(run(state.max_iterations));
      } catch (...) {
        thrown = std::current_exception();
        state.SetIterationTime(seconds);
      }
    }
  };
  benchmark::RegisterBenchmark("batch", one_batch)
      ->UseManualTime()
      ->MinTime(seconds)
      ->Repetitions(1);
  IterationCatcher catcher;
  benchmark::RunSpecifiedBenchmarks(&catcher, "batch");
  benchmark::ClearRegisteredBenchmarks();
  if (thrown) {
    std::rethrow_exception(thrown);
  }
  return catcher.iterations;
}

void write_timings(const Path& folder, TimedSubject& timed, const Json& build) {
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  reporter.ReportContext(BenchmarkReporter::Context());
  std::int64_t families = 0;
  for (const std::optional<Entry>& entry : timed.entries()) {
    for (const SideRecord& side : entry ? entry->sides : std::vector<SideRecord>()) {
      if (!side.samples.empty()) {
        reporter.ReportRuns(runs_of(*entry, side, families++));
      }
    }
  }
  reporter.Finalize();
  if (families > 0) {
    Json document = Json::parse(text.view());
    document["context"].update(context_of(timed, build));
    write_file(folder / reports::kTimingsFile, document.dump() + '\n');
  }
}

}  // namespace assay::perf
