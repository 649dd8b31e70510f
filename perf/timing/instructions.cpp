#include "perf/timing/instructions.hpp"

#include <fstream>

#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"
#include "harness/support/temporary_folder.hpp"

namespace assay::perf {
namespace {

// Enough for the cost of getting to the loop to vanish.
constexpr std::int64_t kCalls = 10'000;
constexpr Seconds kTimeout{300};

double total_in(const Path& dump) {
  constexpr std::string_view kLabel = "totals: ";
  std::ifstream file(dump);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kLabel)) {
      return std::stod(line.substr(kLabel.size()));
    }
  }
  throw Error("callgrind left no count in {}", dump.string());
}

void count_with_callgrind(TimedSubject& timed) {
  const JobOptions& workers = timed.options().workers;
  const TemporaryFolder folder;
  const Path dumps = folder.path() / "callgrind";
  Timer timer({{"valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no",
                "--read-inline-info=no", "--callgrind-out-file=" + dumps.string(),
                workers.subject.command.front(), encode(workers.subject)}},
              kTimeout);
  int dump_count = 0;
  for (std::optional<Entry>& entry : timed.entries()) {
    if (!entry || !entry->benchmark->counts_instructions) {
      continue;
    }
    timer.load(timed.workload_of(*entry->benchmark));
    for (SideRecord& side : entry->sides) {
      if (!runs_in_python(side.name) && !side.dropped) {
        timer.count_instructions(side.name, kCalls);
        side.instructions = total_in(fmt::format("{}.{}", dumps.string(), ++dump_count)) / kCalls;
      }
    }
  }
}

}  // namespace

void count_instructions(const Entrant& entrant) {
  try {
    count_with_callgrind(*entrant.timed);
  } catch (const Interrupted&) {
    return;
  } catch (const std::runtime_error& error) {
    const Check check{"bench", "instructions", bench_topic("overhead")};
    Session(entrant.context, check, 0)
        .record(DType::f32, {.status = Status::skip,
                             .message = fmt::format("no instruction counts: {}", error.what())});
  }
}

}  // namespace assay::perf
