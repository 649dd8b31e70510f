#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "property/aims/aiming.hpp"
#include "property/draw/choices.hpp"
#include "property/draw/draw.hpp"

namespace assay::property {
namespace {

// Narrow ones come twice: they are cheap, and most vector loops end there.
constexpr std::array<std::int64_t, 26> kThresholdSizes = {15,  16,  16,  17,  17,  25,  26,  31, 32,
                                                          32,  33,  33,  63,  64,  64,  65,  67, 67,
                                                          127, 128, 129, 191, 192, 193, 513, 513};

// Bounds on the product of the sizes.
constexpr std::int64_t kTinyBudget = 24;
constexpr std::int64_t kOrdinaryBudget = 200;
constexpr std::int64_t kThresholdBudget = 4500;
constexpr std::int64_t kLongBudget = 40'000;
/// libtorch gives a second thread no work below this many elements.
constexpr std::int64_t kGrain = 32'768;
constexpr std::int64_t kHugeLength = std::int64_t{1} << 24;

/// Sizes being settled, and which of them a regime has claimed.
struct Plan {
  const std::vector<Axis>& axes;
  Shape sizes;
  std::vector<bool> claimed;

  [[nodiscard]] std::int64_t least(std::size_t axis) const {
    return std::max<std::int64_t>(axes[axis].min, 1);
  }

  [[nodiscard]] std::int64_t claimed_product() const {
    std::int64_t product = 1;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      product *= claimed[axis] ? sizes[axis] : 1;
    }
    return product;
  }

  template <class Predicate>
  [[nodiscard]] std::vector<std::size_t> unclaimed(Predicate suits) const {
    std::vector<std::size_t> found;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (!claimed[axis] && std::invoke(suits, axes[axis])) {
        found.push_back(axis);
      }
    }
    return found;
  }

  void claim(std::size_t axis, std::int64_t size) {
    sizes[axis] = std::max(axes[axis].min, std::min(size, axes[axis].cap));
    claimed[axis] = true;
  }

  /// Lowers the largest unclaimed sizes until the product fits, or none can go lower.
  void fit(std::int64_t budget) {
    while (element_count(sizes) > budget) {
      std::optional<std::size_t> largest;
      for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        const bool can_fall = !claimed[axis] && sizes[axis] > least(axis);
        if (can_fall && (!largest || sizes[axis] > sizes[*largest])) {
          largest = axis;
        }
      }
      if (!largest) {
        return;
      }
      --sizes[*largest];
    }
  }
};

Plan ordinary_plan(const std::vector<Axis>& axes, int batch_of_one_percent, Rng& rng) {
  Plan plan{axes, Shape(axes.size()), std::vector<bool>(axes.size())};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::int64_t least = plan.least(axis);
    const std::int64_t most = std::max(least, std::min(axes[axis].max, axes[axis].cap));
    const std::int64_t size = rng.between(std::min(least + 1, most), most);
    plan.sizes[axis] = rng.percent(axes[axis].batch ? batch_of_one_percent : 15) ? least : size;
  }
  return plan;
}

std::int64_t long_length(DType dtype, Rng& rng) {
  if (dtype == DType::bf16) {
    return rng.percent(40) ? rng.between(257, 1100) : rng.between(4096, 5000);
  }
  if (dtype == DType::f16 && rng.percent(60)) {
    return rng.between(65'600, 72'000);
  }
  return rng.between(2100, 5000);
}

void claim_threshold(Plan& plan, std::int64_t budget, Rng& rng) {
  const std::vector<std::size_t> wide = plan.unclaimed(&Axis::is_wide);
  if (wide.empty()) {
    return;
  }
  // Vector loops run along the last axis.
  const std::size_t axis = rng.percent(40) ? wide.back() : rng.among(wide);
  const std::int64_t room = std::min(plan.axes[axis].cap, budget / plan.claimed_product());
  const std::span fitting(kThresholdSizes.begin(), std::ranges::upper_bound(kThresholdSizes, room));
  if (!fitting.empty()) {
    plan.claim(axis, rng.among(fitting));
  }
}

void claim_past_grain(Plan& plan, Rng& rng) {
  const std::vector<std::size_t> wide = plan.unclaimed(&Axis::is_wide);
  if (!wide.empty()) {
    const std::size_t axis = rng.among(wide);
    const std::int64_t others = element_count(plan.sizes) / plan.sizes[axis];
    plan.claim(axis, (kGrain / others) + rng.between(1, 9));
  }
}

}  // namespace

Shape Draw::regime_sizes(const std::vector<Axis>& axes) {
  Rng rng = next_stream();
  Plan plan = ordinary_plan(axes, in(Regime::threshold) ? 45 : 30, rng);
  std::int64_t budget = tiny() ? kTinyBudget : kOrdinaryBudget;

  const auto reduced = plan.unclaimed([this](const Axis& axis) {
    return axis.reduced == Reduced::always || (axis.reduced == Reduced::in_backward && backward());
  });
  const bool stretches = in(Regime::long_) && !stretched_ && !reduced.empty();
  if (stretches) {
    stretched_ = true;
    const std::int64_t length =
        huge_ ? kHugeLength + rng.between(1000, 1 << 20) : long_length(dtype(), rng);
    plan.claim(rng.among(reduced), length);
    budget = huge_ ? length : length * rng.between(1, 4);
  }
  if (in(Regime::threshold) && !huge_) {
    budget = stretches ? std::max(budget, 2 * kLongBudget) : kThresholdBudget;
    claim_threshold(plan, budget, rng);
    if (rng.percent(35)) {
      claim_threshold(plan, budget, rng);
    }
    budget = std::min(budget, plan.claimed_product() * 24);
  }
  plan.fit(budget);
  if (in(Regime::threshold) && !stretched_ && !past_grain_ && rng.percent(3)) {
    claim_past_grain(plan, rng);
    past_grain_ = element_count(plan.sizes) > kGrain;
  }
  const auto may_be_empty = plan.unclaimed([](const Axis& axis) { return axis.min == 0; });
  const bool empties = in(Regime::ordinary) && (!aimed() || aims_at(Aim::Kind::long_list));
  if (empties && !may_be_empty.empty() && rng.percent(tiny() ? 18 : 8)) {
    plan.claim(rng.among(may_be_empty), 0);
  }
  return plan.sizes;
}

Shape Draw::shape_of(const std::vector<Axis>& axes) {
  Shape shape = regime_sizes(axes);
  if (aimed() && !std::exchange(has_main_sizes_, true)) {
    notes_.aimed_sizes = aimed_sizes(aim(), axes, work_);
    shape = notes_.aimed_sizes.value_or(shape);
    stretched_ = element_count(shape) > kThresholdBudget;
    past_grain_ = element_count(shape) > kGrain;
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::int64_t planned = shape[axis];
    const std::int64_t least = std::max<std::int64_t>(axes[axis].min, 1);
    shape[axis] = choose(std::min(planned, least), [=](Rng&) { return planned; });
  }
  return shape;
}

std::int64_t Draw::size(std::int64_t min, std::int64_t max) {
  const bool lean = tiny() || stretched_ || past_grain_;
  return integer(min, lean ? std::min(max, std::max<std::int64_t>(min + 1, 2)) : max);
}

std::int64_t Draw::list_length(std::int64_t min, std::int64_t max) {
  return aims_at(Aim::Kind::long_list) ? choose(min, [](Rng&) { return kLongList; })
                                       : size(min, max);
}

std::size_t Draw::rank(int min, int max) {
  if (aimed() && (!has_main_sizes_ || aims_at(Aim::Kind::long_list))) {
    const bool passes = aims_at(Aim::Kind::high_rank) && max >= 3 && min < max;
    return choose(min,
                  [&](Rng&) { return passes ? aim().rank : std::clamp(aim().rank, min, max); });
  }
  const bool needs_axis = !in(Regime::ordinary) && !(tiny() && in(Regime::special));
  const int lowest = needs_axis ? std::clamp(1, min, max) : min;
  return choose(min, [&](Rng& rng) {
    // Low ranks are the common ones, but only ranks 4 and 5 have a channels_last layout.
    const int drawn = in(Regime::layout) ? rng.among({1, 2, 2, 2, 2, 3, 3, 4, 4, 5})
                                         : rng.among({0, 1, 1, 2, 2, 2, 3, 3, 4, 5});
    return drawn >= lowest && drawn <= max ? drawn : rng.between(lowest, max);
  });
}

std::size_t Draw::batch_rank(std::initializer_list<int> choices) {
  const int commonest = *choices.begin();
  return aimed() ? choose(commonest, [&](Rng&) { return std::max(aim().rank - 2, commonest); })
                 : one_of(choices);
}

std::int64_t Draw::axis(std::int64_t count) {
  const std::int64_t any = integer(0, count - 1);
  if (!aimed()) {
    return any;
  }
  return notes_.aimed_axis = aim().along_first ? 0 : count - 1;
}

void Draw::skip_choices(std::int64_t count) {
  for (std::int64_t index = 0; index < count; ++index) {
    integer(0, 0);
  }
}

Shape Draw::shape(const Ranks& ranks) {
  const Shape drawn = shape_of(std::vector<Axis>(rank(ranks.min, ranks.max), ranks.each));
  skip_choices(ranks.max - std::ssize(drawn));
  return drawn;
}

ShapeAndDim Draw::shape_and_dim(const Ranks& ranks, const Axis& along) {
  std::vector<Axis> axes(rank(ranks.min, ranks.max), ranks.each);
  const std::int64_t count = std::max<std::int64_t>(std::ssize(axes), 1);
  const std::int64_t axis = this->axis(count);
  if (!axes.empty()) {
    axes[axis] = along;
  }
  const Shape drawn = shape_of(axes);
  skip_choices(ranks.max - std::ssize(drawn));
  return {drawn, either_end(axis, count), static_cast<std::size_t>(axis)};
}

Shape Draw::partner(const Shape& shape) {
  Rng rng = next_stream();
  Shape partner = shape;
  if (aims_at(Aim::Kind::scalar_operand)) {
    return {};
  }
  if (aims_at(Aim::Kind::row_broadcast) && !shape.empty()) {
    notes_.broadcasts = true;
    return {shape.back()};
  }
  if (aims_at(Aim::Kind::empty_dim)) {
    std::ranges::replace(partner, 0, 1);
    return partner;
  }
  // The gradient of a broadcast argument is a sum over the dims that it lacks.
  const bool sums_long_axis = stretched_ && backward() && !aimed();
  if (!percent(sums_long_axis ? 90 : 45)) {
    return partner;
  }
  for (std::int64_t& size : partner) {
    if (rng.percent(35) || (sums_long_axis && size > 256)) {
      size = 1;
    }
  }
  if (rng.percent(50)) {
    partner.erase(partner.begin(), partner.begin() + rng.between(0, std::ssize(partner)));
  }
  return partner;
}

}  // namespace assay::property
