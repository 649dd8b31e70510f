#include "property/draw/contents.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace assay::property {
namespace {

using harness::DType;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kLargestOrdinaryInteger = 9;
// Smaller magnitudes belong to the extreme regime.
constexpr double kSmallestOrdinary = 0x1p-9;

}  // namespace

double Contents::lowest() const {
  return is_float(dtype_) ? -info(dtype_).largest : static_cast<double>(lowest_integer(dtype_));
}

double Contents::fitted(double value, double fallback) const {
  const double held = is_float(dtype_) ? round_to(dtype_, value) : std::trunc(value);
  if (domain_.contains(held)) {
    return held;
  }
  return domain_.contains(-held) ? -held : fallback;
}

double Contents::ordinary_value(double scale) {
  const bool has_low = std::isfinite(domain_.low);
  const bool has_high = std::isfinite(domain_.high);
  if (domain_.integral || !is_float(dtype_)) {
    const double low =
        std::max(lowest(), std::ceil(has_low ? domain_.low : -kLargestOrdinaryInteger));
    const double high =
        std::min(info(dtype_).largest,
                 has_high ? domain_.high : std::max(low, 0.0) + kLargestOrdinaryInteger);
    const double value = std::floor(rng_.uniform(low, std::max(low, std::floor(high)) + 1));
    if (value == 0 && domain_.excludes_zero) {
      return high >= 1 ? 1 : -1;
    }
    return value;
  }
  double value = 0;
  if (has_low && has_high) {
    // The margin keeps rounding from reaching an end, where many ops have a pole.
    const double margin = (domain_.high - domain_.low) / 128;
    value = rng_.uniform(domain_.low + margin, domain_.high - margin);
  } else if (has_low) {
    value = domain_.low + (scale * rng_.magnitude(-3, 1));
  } else if (has_high) {
    value = domain_.high - (scale * rng_.magnitude(-3, 1));
  } else {
    value = scale * rng_.bell();
  }
  const double raised = std::copysign(kSmallestOrdinary, value) + value;
  return std::abs(value) < kSmallestOrdinary && domain_.contains(raised) ? raised : value;
}

Contents::Values Contents::ordinary(std::int64_t count, bool scaled) {
  const double scale = scaled ? rng_.among({1.0, 1.0, 1.0, 0.125, 0.5, 3.0, 8.0}) : 1;
  Values values(count);
  for (double& value : values) {
    value = ordinary_value(scale);
  }
  return values;
}

void Contents::put_extremes_last(Values& values) const {
  const auto [least, largest] = std::ranges::minmax(values);
  values.end()[-2] = domain_.contains(least - 1) && least > lowest() ? least - 1 : least;
  values.end()[-1] = domain_.contains(largest + 1) ? largest + 1 : largest;
}

void Contents::gather_around(double centre, Values& values) {
  for (double& value : values) {
    value = fitted(centre + rng_.uniform(-1, 1), value);
  }
}

void Contents::make_accumulating(Values& values, bool varied) {
  if (rng_.percent(12)) {
    return;
  }
  const double level = rng_.among({1.0, 1.0, 1.0, -1.0, 0.0625, 0.1, 0.3, 3.0});
  const double spread = varied ? rng_.among({0.5, 0.9}) : rng_.among({0.0, 0.0, 0.03, 0.5, 0.9});
  const double centre = fitted(level, values.front());
  for (double& value : values) {
    value = fitted(centre * (1 + rng_.uniform(-spread, spread)), centre);
  }
}

void Contents::make_offset(Values& values, bool varied) {
  // Large enough that a mean of squares loses the spread, small enough that the input keeps it.
  const int digits = info(dtype_).digits;
  const int lowest = std::max(6, (digits / 2) - 2);
  const double size = shared_.magnitude(lowest, std::max(lowest, digits - 9));
  const double mean = size * shared_.sign();
  const bool has_room = domain_.contains(mean) || domain_.contains(-mean);
  if (has_room && (varied || rng_.percent(70))) {
    for (double& value : values) {
      value = fitted(mean + rng_.bell(), value);
    }
    return;
  }
  const double huge = std::sqrt(info(dtype_).largest) * rng_.among({0.5, 4.0});
  const double constant = rng_.among({values.front(), values.front(), mean, -1e9, huge});
  std::ranges::fill(values, fitted(constant, values.front()));
}

double Contents::extreme_magnitude(Rng& rng) const {
  const DType dtype = is_float(dtype_) ? dtype_ : DType::f32;
  const double largest = info(dtype).largest;
  const double smallest = info(dtype).smallest_normal;
  // Where exp overflows or underflows, in f32 and in f64.
  const double exp_limit = rng.among({89.0, 104.0, dtype == DType::f64 ? 710.0 : 180.0});
  const double moderate = rng.uniform(260, 1000);
  const double mask = dtype == DType::f16 ? 1e4 : rng.among({1e9, 1e9, 1e4, 1e30});
  const double tiny = dtype == DType::f16 ? smallest * 2 : rng.among({1e-5, 1e-8, 1e-12});
  const double tiny_root = std::max(std::sqrt(smallest) / 64, smallest * 2);
  return rng.among({largest, largest / 2, std::sqrt(largest) * 0.9, std::sqrt(largest) * 2,
                    exp_limit, moderate, mask, tiny, tiny_root, smallest * 2});
}

void Contents::make_extreme(Values& values) {
  const double magnitude = extreme_magnitude(rng_.percent(40) ? shared_ : rng_);
  const double sign = rng_.sign();
  const bool mixed_signs = rng_.percent(40);
  const double least_share = rng_.among({1.0, 0.95, 0.5, 0.5});
  const auto replace = [&](double& value) {
    const double extreme = magnitude * rng_.uniform(least_share, 1);
    const double signed_extreme = extreme * (mixed_signs ? rng_.sign() : sign);
    // What is extreme in a bounded domain is a value next to zero or to an end.
    const double end = signed_extreme > 0 ? domain_.high : domain_.low;
    const double inside =
        std::isfinite(end) ? end - std::copysign(ulp_at(dtype_, end), signed_extreme) : value;
    value = fitted(signed_extreme, fitted(inside, value));
  };
  if (rng_.percent(60)) {
    std::ranges::for_each(values, replace);
    return;
  }
  for (const std::int64_t position : some_positions(std::ssize(values))) {
    replace(values[position]);
  }
}

bool Contents::admits_special(double value) const {
  return domain_.freedom == Domain::Freedom::free || domain_.contains(value);
}

double Contents::special_value() {
  Values kinks = domain_.kink_values;
  for (const double end : {domain_.low, domain_.high}) {
    if (std::isfinite(end)) {
      kinks.push_back(end);
    }
  }
  if (!kinks.empty() && rng_.percent(35)) {
    const double kink = round_to(dtype_, rng_.among(kinks));
    return kink + (rng_.among({0.0, 0.0, 0.0, 1.0, -1.0}) * ulp_at(dtype_, kink));
  }
  const double subnormal = rng_.among({ulp_at(dtype_, 0), -info(dtype_).smallest_normal / 2});
  return rng_.among(
      {kNaN, kNaN, kNaN, kInfinity, kInfinity, -kInfinity, -kInfinity, 0.0, -0.0, subnormal});
}

std::vector<std::int64_t> Contents::some_positions(std::int64_t count) {
  Rng rng(rng_.next());
  if (rng.percent(55)) {
    return {rng.among({std::int64_t{0}, count / 2, count - 1})};
  }
  std::vector<std::int64_t> positions(rng.between(1, (count / 2) + 1));
  for (std::int64_t& position : positions) {
    position = rng.between(0, count - 1);
  }
  return positions;
}

void Contents::make_special(Values& values) {
  const auto place = [this](double& value, double special) {
    if (admits_special(special)) {
      value = special;
    }
  };
  const std::int64_t style = rng_.between(0, 99);
  if (style < 18) {
    const double everywhere = style < 12 ? 0.0 : special_value();
    for (double& value : values) {
      place(value, everywhere);
    }
  } else if (style < 33) {
    const double tie = fitted(shared_.among({1.0, 0.5, 2.0, 1.5}), values.front());
    for (double& value : values) {
      place(value, rng_.among({tie, tie, tie, fitted(-tie, tie), 0.0, -0.0}));
    }
  } else {
    const bool one_kind = rng_.percent(50);
    const double first = special_value();
    for (const std::int64_t position : some_positions(std::ssize(values))) {
      place(values[position], one_kind ? first : special_value());
    }
  }
}

std::int64_t Contents::integer_near_limit() {
  const std::int64_t distance = rng_.between(0, 2);
  const bool is_low = rng_.percent(50) && lowest() < 0;
  return is_low ? lowest_integer(dtype_) + distance : highest_integer(dtype_) - distance;
}

std::int64_t Contents::large_integer() {
  if (!is_common(dtype_)) {
    return dtype_ == DType::boolean ? 1 : integer_near_limit();
  }
  Rng shared = shared_;
  const int exponent =
      dtype_ == DType::i32 ? shared.among({24, 24, 25, 30}) : shared.among({24, 31, 53, 53, 60});
  const std::int64_t magnitude = (std::int64_t{1} << exponent) + rng_.between(-1, 3);
  return shared.percent(25) && domain_.low < 0 ? -magnitude : magnitude;
}

void Contents::make_large(harness::Array& integers) {
  // Some stay small: the lowest integer over -1 overflows.
  const bool at_limits = (!is_common(dtype_) || rng_.percent(35)) && dtype_ != DType::boolean;
  for (std::int64_t index = 0; index < integers.size(); ++index) {
    const std::int64_t value = at_limits ? integer_near_limit() : large_integer();
    if (rng_.percent(at_limits ? 65 : 90) && domain_.contains(static_cast<double>(value))) {
      integers.set_integer(index, value);
    }
  }
}

double Contents::ordinary_scalar() {
  // Scalars are doubles whatever the tensors hold.
  const double value = Contents(DType::f64, domain_, rng_.fork(0), shared_).ordinary_value(2);
  const double per_unit = rng_.among({1.0, 1.0, 4.0, 10.0, 1000.0});
  const double short_value = std::round(value * per_unit) / per_unit;
  // Adding zero turns -0, which is special, into 0.
  return domain_.contains(short_value) ? short_value + 0.0 : value;
}

double Contents::extreme_scalar(double fallback) {
  const double magnitude = rng_.percent(50) ? rng_.uniform(300, 2000) : extreme_magnitude(rng_);
  return fitted(magnitude * rng_.sign(), fallback);
}

double Contents::special_scalar(double fallback, std::span<const double> seen) {
  const bool unbounded = std::isinf(domain_.low) && std::isinf(domain_.high);
  if (unbounded && domain_.freedom == Domain::Freedom::free && rng_.percent(30)) {
    return rng_.among({kNaN, kInfinity, -kInfinity, 0.0, -0.0});
  }
  const double tie = seen.empty() ? 0.0 : rng_.among(seen);
  return domain_.contains(tie) ? tie : fallback;
}

double Contents::unholdable_scalar(double fallback, std::span<const double> seen) {
  if (!is_float(dtype_)) {
    const auto value = static_cast<double>(large_integer());
    return domain_.contains(value) ? value : fallback;
  }
  const harness::DTypeInfo& type = info(dtype_);
  const double first_gap = std::ldexp(1.0, type.digits) + 1;
  const double near = seen.empty() ? 1.0 : rng_.among(seen);
  const double neighbour = near + (rng_.sign() * ulp_at(dtype_, near) / 8);
  const double too_large = dtype_ == DType::f16 ? 70000.0 : type.largest * 2;
  const double too_small = dtype_ == DType::f16 ? 1e-9 : ulp_at(dtype_, 0) / 8;
  Values candidates;
  for (const double value : {first_gap, first_gap, -first_gap, first_gap + 2, 16777217.0, neighbour,
                             neighbour, neighbour, too_large, too_small}) {
    if (domain_.contains(value)) {
      candidates.push_back(value);
    }
  }
  return candidates.empty() ? fallback : rng_.among(candidates);
}

}  // namespace assay::property
