#include "perf/timing/timer.hpp"

#include "harness/support/error.hpp"

namespace assay::perf {
namespace {

/// By default glibc hands large blocks back to the kernel by a rule that depends on what was freed
/// before, and the page faults then make the same call twice as slow in one process as in another.
Command steadied(Command command) {
  command.environment.emplace_back(
      "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=68719476736");
  // For a subject that cannot be told. Any other is set to the threads of each case.
  command.environment.emplace_back("OMP_NUM_THREADS=1");
  return command;
}

}  // namespace

Timer::Timer(Command command, Seconds timeout) : worker_(steadied(std::move(command)), timeout) {}

void Timer::load(const Json& workload) { ask({{"do", "bench_load"}, {"workload", workload}}); }

double Timer::digest(const std::string& side) {
  return ask({{"do", "bench_digest"}, {"side", side}}).at("digest");
}

Sample Timer::time(const std::string& side, std::int64_t iterations, int batches) {
  std::map<std::string, double> numbers =
      ask({{"do", "bench_time"}, {"side", side}, {"iterations", iterations}, {"batches", batches}});
  return {numbers.extract("seconds").mapped(), numbers.extract("cpu_seconds").mapped(), numbers};
}

void Timer::count_instructions(const std::string& side, std::int64_t iterations) {
  ask({{"do", "bench_count"}, {"side", side}, {"iterations", iterations}});
}

std::map<std::string, double> Timer::ask(const Json& request) {
  Json reply;
  try {
    reply = worker_.ask(request);
  } catch (const WorkerLost& lost) {
    throw SideProblem(lost.hung ? Status::timeout : Status::crash,
                      fmt::format("it {}: {}", lost.hung ? "hung" : "crashed", lost.what()));
  }
  if (reply.contains("error")) {
    throw Error("a benchmark's worker refused a request: {}", reply["error"].get<std::string>());
  }
  const Outcome outcome = outcome_from_json(Field(reply));
  if (outcome.device_lost) {
    retire();
  }
  if (outcome.problem) {
    throw SideProblem(outcome.problem->status, outcome.problem->message);
  }
  std::map<std::string, double> numbers;
  for (const Output& output : outcome.outputs) {
    numbers[output.name] = output.values.real(0);
  }
  return numbers;
}

}  // namespace assay::perf
