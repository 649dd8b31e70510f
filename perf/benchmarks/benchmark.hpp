#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "harness/run/session.hpp"
#include "harness/support/files.hpp"
#include "perf/names.hpp"

namespace assay::perf {

using namespace harness;

/// One repetition of one side of a benchmark.
struct Sample {
  /// Both for one call or step.
  double seconds = 0;
  double cpu_seconds = 0;
  std::map<std::string, double> counters;
};

using Peers = std::vector<std::string>;

/// A piece of work that the subject and its peers each do, to be checked and then timed.
struct Benchmark {
  /// Such as "op/gelu/realistic" or "step/mlp".
  std::string name;
  Topic topic;
  /// Those besides the subject's. A side whose name starts with "pytorch" runs in Python, and any
  /// other in the subject's worker.
  Peers peers;
  /// What a worker builds its Workload from; "kind" says which.
  std::function<Json()> workload;
  /// If it is one call of an op, which the reference can judge.
  std::shared_ptr<const Case> test;
  /// The work of one call or step, for the rates. 0: it has no such rate.
  double bytes = 0;
  double flops = 0;
  /// Takes too much memory or set-up to be built again in every round. Several rounds share one.
  bool heavy = false;
  /// Instead of a workload: measures one repetition from the driver. Throws an Error if the result
  /// is wrong. It is called only a few times, and never as a warm-up.
  std::function<Sample()> measure;
  /// Its peak memory is large enough to mean something, and is measured.
  bool reports_memory = false;
  /// It is too quick for the clock to tell its sides apart, so callgrind counts them too.
  bool counts_instructions = false;
};

/// The topic of benchmarks that are not about one op. `name` must be a literal.
Topic bench_topic(std::string_view name);

/// Whether a benchmark of that name is wanted.
using NameFilter = std::function<bool(const std::string&)>;

/// Those of the case files in Assay's own folder, named "op/<op>/<about>[/backward]".
std::vector<Benchmark> own_op_benchmarks(const Path& folder, const NameFilter& is_wanted);

/// One for each case of a user's file. The name holds the file's, and the shapes, so that a case
/// whose shapes were edited is not compared with its former self.
std::vector<Benchmark> case_benchmarks(const Path& file);

/// Training steps, optimizers and clipping; off the CPU also transfers; and on CUDA also the steps
/// as graphs, and NCCL.
std::vector<Benchmark> training_benchmarks(harness::Device device);

/// The speed of the suite itself. Each benchmark is one whole run of the program with one job, and
/// counts the time and memory of all its processes, start-up included.
std::vector<Benchmark> suite_benchmarks(const Path& assay_program);

}  // namespace assay::perf
