#include "perf/rounds.hpp"

#include <algorithm>
#include <set>

#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "perf/google_benchmark.hpp"
#include "reports/timings.hpp"

namespace assay::perf {
namespace {

// A batch is shorter than the scheduler's time slice, so that some batch runs undisturbed.
constexpr double kBatchSeconds = 1e-3;
constexpr int kMostBatches = 5;
// Slow calls get fewer batches, to stay near this.
constexpr double kRepetitionSeconds = 0.02;
// Whole runs of the suite take seconds.
constexpr int kMostRoundsOfWholeRuns = 3;

/// One side's turn at a benchmark.
struct Turn {
  const Entrant* entrant;
  SideRecord* side;
};

void calibrate(Timer& timer, SideRecord& side, const Benchmark& benchmark) {
  // The first call makes plans and touches memory.
  const double first = timer.time(side.name, 1, 1).seconds;
  double seconds = first;
  side.iterations = first > 10 * kRepetitionSeconds
                        ? 1
                        : iterations_lasting(kBatchSeconds, [&](std::int64_t iterations) {
                            seconds = timer.time(side.name, iterations, 2).seconds;
                            return seconds * static_cast<double>(iterations);
                          });
  const double batches = kRepetitionSeconds / (seconds * static_cast<double>(side.iterations));
  // A workload that is built afresh for each round needs a batch to warm up.
  side.batches =
      static_cast<int>(std::clamp<double>(batches, benchmark.heavy ? 1 : 2, kMostBatches));
}

class Rounds {
 public:
  explicit Rounds(std::span<const Entrant> entrants) : entrants_(entrants) {}

  /// Null unless some entrant has it.
  [[nodiscard]] const Benchmark* benchmark(std::size_t index) const {
    for (const Entrant& entrant : entrants_) {
      if (const std::optional<Entry>& entry = entrant.contender->entries()[index]) {
        return entry->benchmark;
      }
    }
    return nullptr;
  }

  [[nodiscard]] bool should_stop() const { return entrants_.front().context.should_stop(); }

  /// Where a process's memory lies moves its times, so repetitions in one would all err alike.
  void restart_subjects() {
    for (const Entrant& entrant : entrants_) {
      entrant.contender->timer_for(reports::kSubjectSide).retire();
    }
    loaded_.clear();
  }

  void forget_workloads() { loaded_.clear(); }

  void take_turns(std::size_t index, int round) {
    std::vector<Turn> turns;
    for (const Entrant& entrant : entrants_) {
      if (std::optional<Entry>& entry = entrant.contender->entries()[index]) {
        for (SideRecord& side : entry->sides) {
          turns.push_back({&entrant, &side});
        }
      }
    }
    if (turns.empty()) {
      return;
    }
    // No side is always the first, which finds the caches cold.
    std::ranges::rotate(turns, turns.begin() + (round % std::ssize(turns)));
    for (const Turn& turn : turns) {
      std::optional<Entry>& entry = turn.entrant->contender->entries()[index];
      try {
        if (entry) {
          take(turn, *entry->benchmark);
        }
      } catch (const SideProblem& problem) {
        const Check check = check_of(*entry->benchmark);
        Session session(turn.entrant->context, check, 0);
        record_problem(
            session, *entry->benchmark, problem.status,
            fmt::format("while the side {} was timed: {}", turn.side->name, problem.what()));
        entry.reset();
        loaded_.clear();
      } catch (const Interrupted&) {
        return;
      }
    }
  }

 private:
  void take(const Turn& turn, const Benchmark& benchmark) {
    SideRecord& side = *turn.side;
    if (benchmark.measure) {
      side.iterations = 1;
      side.samples.push_back(measure_whole_run(benchmark));
      return;
    }
    Contender& contender = *turn.entrant->contender;
    Timer& timer = contender.timer_for(side.name);
    if (loaded_.insert(&timer).second) {
      timer.load(contender.workload_of(benchmark));
    }
    if (side.iterations == 0) {
      calibrate(timer, side, benchmark);
    }
    side.samples.push_back(timer.time(side.name, side.iterations, side.batches));
  }

  std::span<const Entrant> entrants_;
  /// The timers that hold the current benchmark.
  std::set<const Timer*> loaded_;
};

}  // namespace

void time_rounds(std::span<const Entrant> entrants, int rounds,
                 const std::function<void(double, const Benchmark&)>& on_progress) {
  Rounds schedule(entrants);
  std::vector<std::pair<std::size_t, const Benchmark*>> light;
  std::vector<std::pair<std::size_t, const Benchmark*>> heavy;
  for (std::size_t index = 0; index < entrants.front().contender->entries().size(); ++index) {
    if (const Benchmark* benchmark = schedule.benchmark(index)) {
      (benchmark->heavy || benchmark->measure ? heavy : light).emplace_back(index, benchmark);
    }
  }
  const auto all_turns = static_cast<double>((light.size() + heavy.size()) * rounds);
  double done = 0;
  const auto take_turns = [&](std::size_t index, const Benchmark& benchmark, int round) {
    if (!schedule.should_stop() && (!benchmark.measure || round < kMostRoundsOfWholeRuns)) {
      schedule.take_turns(index, round);
      on_progress(++done / all_turns, benchmark);
    }
  };

  // A benchmark's repetitions are spread over the whole run, so that a bad second spoils only one.
  for (int round = 0; round < rounds; ++round) {
    schedule.restart_subjects();
    for (const auto& [index, benchmark] : light) {
      schedule.forget_workloads();
      take_turns(index, *benchmark, round);
    }
  }
  for (const auto& [index, benchmark] : heavy) {
    schedule.restart_subjects();
    for (int round = 0; round < rounds; ++round) {
      take_turns(index, *benchmark, round);
    }
  }
  schedule.restart_subjects();
}

}  // namespace assay::perf
