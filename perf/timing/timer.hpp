#pragma once

#include <stdexcept>

#include "perf/benchmarks/benchmark.hpp"

namespace assay::perf {

/// One side of a benchmark was refused, crashed or hung.
struct SideProblem : std::runtime_error {
  SideProblem(Status status, const std::string& message)
      : std::runtime_error(message), status(status) {}

  Status status;
};

/// A process that holds one workload at a time: the subject's worker, or the PyTorch peer. Every
/// function may throw a SideProblem.
class Timer {
 public:
  Timer(Command command, Seconds timeout);

  /// What the process says of itself. Throws an Error if it cannot start.
  const Json& description() { return worker_.description(); }

  void load(const Json& workload);
  double digest(const std::string& side);
  /// The fastest of the batches.
  Sample time(const std::string& side, std::int64_t iterations, int batches);
  /// For a process under callgrind.
  void count_instructions(const std::string& side, std::int64_t iterations);

  /// The next request starts a fresh process.
  void retire() { worker_.retire(); }

 private:
  std::map<std::string, double> ask(const Json& request);

  Worker worker_;
};

}  // namespace assay::perf
