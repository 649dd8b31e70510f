#include "property/suite/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace assay::property {
namespace {

using namespace harness;

std::uint64_t seed_of(const Session& session, const Target& target, std::int64_t visit) {
  return session.seed_for(fmt::format("{} {} {} {}", name_of(target.dtype),
                                      name_of(target.direction), name_of(target.regime), visit));
}

}  // namespace

std::vector<Ticket> schedule(const Session& session, std::vector<Target> targets, int visits) {
  std::erase_if(targets, [&](const Target& target) { return !session.wants(target.dtype); });
  if (targets.empty()) {
    return {};
  }
  std::ranges::sort(targets, {},
                    [&](const Target& target) { return seed_of(session, target, -1); });

  const std::int64_t cells = std::ssize(targets);
  const std::int64_t count = session.settings().cases.value_or(visits * cells);
  const Scale scale = session.settings().thorough ? Scale::nightly : Scale::usual;
  std::vector<Ticket> tickets;
  for (std::int64_t index = 0; index < count; ++index) {
    const std::int64_t number = (session.round() * count) + index;
    const Target& target = targets[number % cells];
    tickets.push_back({target, seed_of(session, target, number / cells), scale});
  }
  // A fault that shows in any regime is then found, and shrunk, in a small case.
  std::ranges::stable_partition(
      tickets, [](const Ticket& ticket) { return ticket.target.regime != Regime::long_; });
  return tickets;
}

}  // namespace assay::property
