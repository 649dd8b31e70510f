#pragma once

#include <cstdint>
#include <vector>

#include "harness/run/session.hpp"
#include "property/draw/generate.hpp"

namespace assay::property {

/// One case of a run, before it is generated.
struct Ticket {
  Target target;
  std::uint64_t seed;
  Scale scale;

  [[nodiscard]] Draft draft() const { return draft_of(target, seed, scale); }
};

/// The cases of a session's round. They go round the targets in a seeded order: `visits` times, or
/// until there are as many as the user asked for. A case depends on the run's seed, the check, its
/// target and the number of the visit, so filters, shards and jobs don't change it.
///
/// Long cases come last: a fault that shows in any regime is found, and shrunk, in a small case.
/// Tickets are made when asked for, so memory does not grow with their number.
class Schedule {
 public:
  Schedule(const Session& session, std::vector<Target> targets, int visits);

  [[nodiscard]] std::int64_t size() const { return size_; }
  Ticket operator[](std::int64_t index) const;

 private:
  const Session* session_;
  std::vector<Target> targets_;
  std::int64_t size_ = 0;
  /// How many of the cases are not long.
  std::int64_t small_cases_ = 0;
  /// The numbers of the cases in this round's first lap of the targets, counted over all rounds.
  std::vector<std::int64_t> small_lap_;
  std::vector<std::int64_t> long_lap_;
};

}  // namespace assay::property
