#include "property/suite/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace assay::property {
namespace {

std::uint64_t seed_of(const Session& session, const Target& target, std::int64_t visit) {
  const std::string aim = target.aim.kind == Aim::Kind::none ? "" : label_of(target.aim);
  return session.seed_for(fmt::format("{} {} {} {}{}", name_of(target.dtype),
                                      name_of(target.direction), name_of(target.regime), visit,
                                      aim));
}

bool is_large(const Target& target) {
  return target.regime == Regime::long_ || target.aim.size > 0;
}

}  // namespace

Schedule::Schedule(const Session& session, std::vector<Target> targets, int visits)
    : session_(&session), targets_(std::move(targets)) {
  const Description& subject = session.settings().subject;
  std::erase_if(targets_, [&](const Target& target) {
    // A subject's few cases are not spent on what it lacks.
    const bool is_lacking =
        !subject.lists(target.dtype) ||
        (target.regime == Regime::layout && !subject.takes_layouts) ||
        (target.direction == Direction::second && !subject.takes.contains("tangent")) ||
        (target.aim.kind == Aim::Kind::overlap && !subject.takes.contains("within"));
    return !session.wants(target.dtype) || (subject.cases_per_op && is_lacking);
  });
  if (targets_.empty()) {
    return;
  }
  std::ranges::sort(targets_, {},
                    [&](const Target& target) { return seed_of(session, target, -1); });

  const std::int64_t cells = std::ssize(targets_);
  size_ = session.settings().cases.value_or(visits * cells);
  for (std::int64_t step = 0; step < cells; ++step) {
    const std::int64_t number = (session.round() * size_) + step;
    if (is_large(targets_[number % cells])) {
      long_lap_.push_back(number);
    } else {
      small_lap_.push_back(number);
      small_cases_ += (size_ / cells) + (step < size_ % cells ? 1 : 0);
    }
  }
}

Ticket Schedule::operator[](std::int64_t index) const {
  const bool is_small = index < small_cases_;
  const std::vector<std::int64_t>& lap = is_small ? small_lap_ : long_lap_;
  const std::int64_t place = is_small ? index : index - small_cases_;
  const std::int64_t cells = std::ssize(targets_);
  const std::int64_t number = lap[place % std::ssize(lap)] + (place / std::ssize(lap) * cells);
  const Target& target = targets_[number % cells];
  return {target, seed_of(*session_, target, number / cells),
          session_->settings().thorough ? Scale::nightly : Scale::usual};
}

}  // namespace assay::property
