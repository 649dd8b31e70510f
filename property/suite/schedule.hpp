#pragma once

#include <cstdint>
#include <vector>

#include "harness/session.hpp"
#include "property/generate.hpp"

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
std::vector<Ticket> schedule(const harness::Session& session, std::vector<Target> targets,
                             int visits);

}  // namespace assay::property
