#pragma once

#include <mutex>
#include <optional>

#include "harness/run/jobs.hpp"
#include "harness/support/files.hpp"
#include "perf/timing/timer.hpp"

namespace assay::perf {

struct TimedSubjectOptions {
  JobOptions workers;
  bool cudnn_autotune = false;
  bool with_peers = true;
  /// The plug-in that calls ATen. Empty unless the subject is Assay's own op library, whose
  /// handles it understands.
  Path aten_peer;
  /// Starts the PyTorch peer, once Python also looks in the folder.
  Command pytorch_peer;
  Path peers_folder;
};

/// How a repetition is timed: after some calls to warm up, the fastest of some batches.
struct Pace {
  int warm_up_calls = 0;
  std::int64_t iterations = 1;
  int batches = 1;
};

/// What one side of a benchmark has measured.
struct SideRecord {
  std::string name;
  Pace pace;
  std::vector<Sample> samples;
  /// For one call.
  std::optional<double> instructions;
  /// A peer that went wrong while it was timed.
  bool dropped = false;
};

/// A benchmark whose result was right, with the sides that agreed. The subject's is the first.
struct Entry {
  const Benchmark* benchmark;
  double bytes;
  double flops;
  std::vector<SideRecord> sides;
};

/// A subject with its peers: their processes, and what they have measured.
class TimedSubject {
 public:
  /// The benchmarks must outlive this.
  TimedSubject(TimedSubjectOptions options, const std::vector<Benchmark>& benchmarks);

  /// One for each benchmark. It judges the result, and admits the benchmark to `entries`.
  [[nodiscard]] std::vector<Check> checks();

  [[nodiscard]] const std::vector<Benchmark>& benchmarks() const { return *benchmarks_; }
  /// In the order of the benchmarks. Empty for those that were not admitted.
  std::vector<std::optional<Entry>>& entries() { return entries_; }
  [[nodiscard]] const TimedSubjectOptions& options() const { return options_; }

  Timer& timer_for(std::string_view side);
  [[nodiscard]] Json workload_of(const Benchmark& benchmark) const;
  /// Empty unless the PyTorch peer has run.
  [[nodiscard]] const std::string& pytorch_version() const { return pytorch_version_; }

 private:
  void verify(std::size_t index, Session& session);
  std::vector<SideRecord> agreeing_sides(const Benchmark& benchmark, Session& session);
  [[nodiscard]] bool has_side(const std::string& side) const;
  double digest_of(const Benchmark& benchmark, const std::string& side);

  TimedSubjectOptions options_;
  const std::vector<Benchmark>* benchmarks_;
  std::vector<std::optional<Entry>> entries_;
  std::mutex timers_mutex_;
  Timer subject_;
  Timer pytorch_;
  std::string pytorch_version_;
  /// Why the PyTorch peer cannot start, once that has been tried.
  std::string pytorch_absence_;
};

/// The check that a benchmark's results belong to. It has nothing to run.
Check check_of(const Benchmark& benchmark);

/// Calls the benchmark's `measure`. Throws a SideProblem if the result is wrong.
Sample measure_whole_run(const Benchmark& benchmark);

void note_absent_peer(Session& session, const Benchmark& benchmark, const std::string& side,
                      const std::string& reason);

/// Records something other than a pass for the benchmark.
void record_problem(Session& session, const Benchmark& benchmark, Status status,
                    const std::string& message);

}  // namespace assay::perf
