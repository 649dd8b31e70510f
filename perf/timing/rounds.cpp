#include "perf/timing/rounds.hpp"

#include <algorithm>
#include <set>

#include "perf/timing/google_benchmark.hpp"

namespace assay::perf {
namespace {

// A batch is shorter than the scheduler's time slice, so that some batch runs undisturbed.
constexpr double kBatchSeconds = 1e-3;
constexpr int kMostBatches = 4;
// Slow calls get fewer batches and fewer calls to warm up, to keep each near this.
constexpr double kRepetitionSeconds = 8e-3;
// The heap takes about this many calls to stop growing.
constexpr int kMostWarmUpCalls = 16;

// Heavy benchmarks take half the rounds, and peers a third, but not fewer than these.
constexpr int kEnoughForTheGate = 12;
constexpr int kEnoughForARatio = 8;
// A heavy benchmark is built this many times in a run.
constexpr int kSittings = 3;
constexpr int kWholeRuns = 2;

/// How many things that each take `seconds` fit into a repetition.
int fitting(double seconds, int most) {
  return static_cast<int>(std::clamp<double>(kRepetitionSeconds / seconds, 1, most));
}

/// Leaves the workload warm.
Pace find_pace(Timer& timer, const std::string& side) {
  // The first call makes plans and touches memory.
  if (timer.time(side, 1, 1).seconds > 10 * kRepetitionSeconds) {
    return {.warm_up_calls = 1, .iterations = 1, .batches = 1};
  }
  double seconds = timer.time(side, 1, 2).seconds;
  const int warm_up_calls = fitting(seconds, kMostWarmUpCalls);
  timer.time(side, warm_up_calls, 1);
  const std::int64_t iterations = iterations_lasting(kBatchSeconds, [&](std::int64_t count) {
    seconds = timer.time(side, count, 2).seconds * static_cast<double>(count);
    return seconds;
  });
  return {warm_up_calls, iterations, fitting(seconds, kMostBatches)};
}

/// One benchmark, from when it is loaded until the next one is.
class Sitting {
 public:
  Sitting(std::span<const Entrant> entrants, std::size_t index)
      : entrants_(entrants), index_(index) {}

  /// One repetition of each side of each entrant.
  void take_round(int round, bool with_peers) {
    std::vector<std::pair<const Entrant*, std::size_t>> turns;
    for (const Entrant& entrant : entrants_) {
      if (const std::optional<Entry>& entry = entry_of(entrant)) {
        for (std::size_t side = 0; side < (with_peers ? entry->sides.size() : 1); ++side) {
          turns.emplace_back(&entrant, side);
        }
      }
    }
    // No side is always the first, which finds the caches cold.
    for (std::size_t turn = 0; turn < turns.size(); ++turn) {
      const auto [entrant, side] = turns[(turn + round) % turns.size()];
      if (entry_of(*entrant)) {
        take_turn(*entrant, side);
      }
    }
  }

 private:
  [[nodiscard]] std::optional<Entry>& entry_of(const Entrant& entrant) const {
    return entrant.timed->entries()[index_];
  }

  /// A side that goes wrong now is dropped, with what it has measured. The subject's takes the
  /// whole benchmark with it.
  void take_turn(const Entrant& entrant, std::size_t side_index) {
    std::optional<Entry>& entry = entry_of(entrant);
    const Benchmark& benchmark = *entry->benchmark;
    SideRecord& side = entry->sides[side_index];
    if (side.dropped) {
      return;
    }
    try {
      side.samples.push_back(benchmark.measure ? measure_whole_run(benchmark)
                                               : time(*entrant.timed, benchmark, side));
    } catch (const SideProblem& problem) {
      const Check check = check_of(benchmark);
      Session session(entrant.context, check, 0);
      if (side.name == kSubjectSide) {
        record_problem(session, benchmark, problem.status, problem.what());
        entry.reset();
      } else {
        note_absent_peer(session, benchmark, side.name, problem.what());
        side = {.name = side.name, .dropped = true};
        loaded_.clear();
        warm_.clear();
      }
    }
  }

  Sample time(TimedSubject& timed, const Benchmark& benchmark, SideRecord& side) {
    Timer& timer = timed.timer_for(side.name);
    if (loaded_.insert(&timer).second) {
      timer.load(timed.workload_of(benchmark));
    }
    const bool is_cold = warm_.insert(&side).second;
    if (side.samples.empty()) {
      side.pace = find_pace(timer, side.name);
    } else if (is_cold) {
      timer.time(side.name, side.pace.warm_up_calls, 1);
    }
    return timer.time(side.name, side.pace.iterations, side.pace.batches);
  }

  std::span<const Entrant> entrants_;
  std::size_t index_;
  std::set<const Timer*> loaded_;
  std::set<const SideRecord*> warm_;
};

enum class Weight : std::uint8_t { light, heavy, whole_run };

Weight weight_of(const Benchmark& benchmark) {
  if (benchmark.measure) {
    return Weight::whole_run;
  }
  return benchmark.heavy ? Weight::heavy : Weight::light;
}

/// A benchmark's repetitions are spread over the whole run, so that a bad second spoils few.
class Schedule {
 public:
  Schedule(std::span<const Entrant> entrants, int rounds, const RoundsProgress& on_progress)
      : entrants_(entrants),
        rounds_(rounds),
        heavy_rounds_(std::min(rounds, std::max(rounds / 2, kEnoughForTheGate))),
        peer_rounds_(std::max(rounds / 3, kEnoughForARatio)),
        on_progress_(on_progress) {}

  void run() {
    const int sittings = std::min(kSittings, rounds_);
    for (int sitting = 0; sitting < sittings; ++sitting) {
      const auto start_of = [&](int rounds, int part) { return rounds * part / sittings; };
      for (round_ = start_of(rounds_, sitting); round_ < start_of(rounds_, sitting + 1); ++round_) {
        restart_subjects();
        time_each(Weight::light, round_, round_ + 1);
      }
      time_each(Weight::heavy, start_of(heavy_rounds_, sitting),
                start_of(heavy_rounds_, sitting + 1));
      // They take seconds each, and are not gated.
      if (sitting < kWholeRuns) {
        time_each(Weight::whole_run, 0, 1);
      }
    }
    restart_subjects();
  }

 private:
  /// Where a process's memory lies moves its times, so repetitions in one would all err alike.
  void restart_subjects() const {
    for (const Entrant& entrant : entrants_) {
      entrant.timed->timer_for(kSubjectSide).retire();
    }
  }

  /// Takes the rounds from `first` up to `end`, in one sitting for each benchmark of that weight.
  void time_each(Weight weight, int first, int end) const {
    const std::vector<Benchmark>& benchmarks = entrants_.front().timed->benchmarks();
    for (std::size_t index = 0; index < benchmarks.size() && !should_stop(); ++index) {
      on_progress_(static_cast<double>(round_) / rounds_, benchmarks[index]);
      if (weight_of(benchmarks[index]) != weight) {
        continue;
      }
      if (weight == Weight::heavy) {
        restart_subjects();
      }
      Sitting sitting(entrants_, index);
      for (int round = first; round < end && !should_stop(); ++round) {
        sitting.take_round(round, /*with_peers=*/round < peer_rounds_);
      }
    }
  }

  [[nodiscard]] bool should_stop() const { return entrants_.front().context.should_stop(); }

  std::span<const Entrant> entrants_;
  int rounds_;
  int heavy_rounds_;
  int peer_rounds_;
  const RoundsProgress& on_progress_;
  int round_ = 0;
};

}  // namespace

bool time_rounds(std::span<const Entrant> entrants, int rounds, const RoundsProgress& on_progress) {
  const auto keep_timings = [&] {
    for (const Entrant& entrant : entrants) {
      write_timings(entrant.folder, *entrant.timed, *entrant.build);
    }
  };
  try {
    Schedule(entrants, rounds, on_progress).run();
  } catch (...) {
    keep_timings();
    throw;
  }
  keep_timings();
  return !entrants.front().context.should_stop();
}

}  // namespace assay::perf
