#include "property/draw/draw.hpp"

#include <utility>

#include "harness/support/error.hpp"
#include "property/aims/limits.hpp"
#include "property/draw/choices.hpp"
#include "property/draw/contents.hpp"

namespace assay::property {
namespace {

// Keys of the streams that belong to the whole case; those of single draws count up from 0.
constexpr std::uint64_t kSharedStream = 1'000'000;
constexpr std::uint64_t kFocusStream = 2'000'000;

constexpr std::int64_t kValuesSeenPerTensor = 8;
constexpr std::int64_t kFewestWithExtremesLast = 256;

}  // namespace

Draw::Draw(const Target& target, Scale scale, Regimes regimes, Rng rng, bool huge)
    : target_(target), scale_(scale), regimes_(std::move(regimes)), rng_(rng), huge_(huge) {}

std::int64_t Draw::integer(std::int64_t low, std::int64_t high) {
  if (low > high) {
    throw Error("[{}] expected a range to draw from but received {} to {}", op().name, low, high);
  }
  return choose(std::clamp<std::int64_t>(0, low, high),
                [=](Rng& rng) { return rng.between(low, high); });
}

bool Draw::percent(int chance) {
  if (aimed() && aim().plain && chance != 50) {
    return chance > 50;
  }
  return choose(0, [=](Rng& rng) { return rng.percent(chance) ? 1 : 0; }) != 0;
}

Value Draw::maybe(Value value) { return percent(70) ? std::move(value) : Value(); }

std::int64_t Draw::dim(std::size_t rank) {
  const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(rank), 1);
  return either_end(integer(0, count - 1), count);
}

std::int64_t Draw::either_end(std::int64_t index, std::int64_t count) {
  return flag() ? index - count : index;
}

Integers Draw::permutation(std::int64_t count) {
  Rng rng = next_stream();
  return rng.permutation(count);
}

std::int64_t Draw::far_integer() {
  const int bits = one_of({63, 31, 32, 62});
  const auto highest = static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
  return one_of({highest, -highest - 1, highest - 1, -highest});
}

bool Draw::mixes_with(DType other) const {
  if (other == dtype()) {
    return true;
  }
  // A second derivative would have the errors of the narrower one, and FP8 promotes with nothing.
  if (target_.direction == Direction::second || (is_float(dtype()) && !is_common(dtype()))) {
    return false;
  }
  return is_common(other) || (other == DType::boolean && !is_common(dtype()));
}

DType Draw::mixed_dtype() {
  const bool is_aimed_at =
      aims_at(Aim::Kind::scalar_operand) && op().supports(aim().other) && mixes_with(aim().other);
  std::vector<DType> partners = op().dtypes;
  std::erase_if(partners, [&](DType other) { return !mixes_with(other); });
  const DType any = next_stream().among(partners);
  const DType other = is_aimed_at ? aim().other : any;
  notes_.mixes_dtypes = true;
  // A gradient needs a floating input to belong to.
  return (percent(15) || is_aimed_at) && (is_float(other) || !backward()) ? other : dtype();
}

bool Draw::reworks(Regime regime, std::int64_t tensor_number) const {
  if (!in(regime)) {
    return false;
  }
  Rng rng = rng_.fork(kFocusStream + static_cast<std::uint64_t>(regime));
  if (rng.percent(35)) {
    return true;
  }
  const std::int64_t tensor_params = std::ranges::count_if(op().params, &Param::holds_tensors);
  const bool first = tensor_params <= 1 || rng.percent(regime == Regime::offset ? 80 : 35);
  return tensor_number == (first ? 0 : rng.between(0, tensor_params - 1));
}

Operand Draw::tensor(const Shape& shape, const Domain& domain, std::optional<DType> given) {
  const DType dtype = given.value_or(target_.dtype);
  // A stream for each regime: what one does stays the same while the shape shrinks.
  const auto contents = [&, rng = next_stream()](Regime regime) {
    return Contents(dtype, domain, rng.fork(static_cast<std::uint64_t>(regime)),
                    rng_.fork(kSharedStream));
  };
  Contents::Values values =
      contents(Regime::ordinary).ordinary(element_count(shape), /*scaled=*/!aimed());
  if (domain.freedom == Domain::Freedom::calm) {
    return {Array::of(dtype, shape, values)};
  }
  const std::int64_t number = tensors_++;
  if (aimed() && std::ssize(values) > kFewestWithExtremesLast) {
    contents(Regime::ordinary).put_extremes_last(values);
  }
  if (is_float(dtype) && !values.empty()) {
    if (aims_at(Aim::Kind::limits) && number == aim().which) {
      const Reals limits = limits_of(dtype, domain);
      std::copy_n(limits.begin(), std::min(limits.size(), values.size()), values.begin());
      notes_.has_limits = true;
    }
    if (aims_at(Aim::Kind::exp_limit) && number == 0) {
      contents(Regime::extreme).gather_around(exp_limit(dtype, aim().which), values);
      notes_.has_limits = true;
    }
    const bool varied = in(Regime::layout);
    if (in(Regime::long_)) {
      contents(Regime::long_).make_accumulating(values, varied);
    }
    if (reworks(Regime::offset, number)) {
      contents(Regime::offset).make_offset(values, varied);
    }
    if (reworks(Regime::extreme, number)) {
      contents(Regime::extreme).make_extreme(values);
    }
    if (reworks(Regime::special, number)) {
      contents(Regime::special).make_special(values);
    }
  }
  Operand operand{Array::of(dtype, shape, values)};
  if (!is_float(dtype) && !is_float(target_.dtype) && in(Regime::scalar)) {
    contents(Regime::scalar).make_large(operand);
  }
  for (std::int64_t index = 0; index < std::min(operand.size(), kValuesSeenPerTensor); ++index) {
    seen_.push_back(operand.real(index));
  }
  return operand;
}

Operand Draw::indices(const Shape& shape, std::int64_t count, DType dtype) {
  Rng rng = next_stream();
  Operand operand{Array::zeros(dtype, shape)};
  if (operand.size() == 0) {
    return operand;
  }
  if (count < 1) {
    throw Error("[{}] expected items to index but received {}", op().name, count);
  }
  // One repeated index piles every term onto one sum.
  const bool repeated = rng.percent(in(Regime::long_) ? 60 : 10) && !aimed();
  const std::int64_t first = rng.between(0, count - 1);
  for (std::int64_t index = 0; index < operand.size(); ++index) {
    operand.set_integer(index, repeated ? first : rng.between(0, count - 1));
  }
  return operand;
}

double Draw::scalar(const Domain& domain) {
  Rng rng = next_stream();
  Contents contents(dtype(), domain, rng.fork(0), rng_.fork(kSharedStream));
  const double usual = domain.usual_values.empty() ? 1.0 : rng.among(domain.usual_values);
  const bool has_usual = !domain.usual_values.empty() || domain.contains(usual);
  const bool unusual = percent(domain.usual_values.empty() ? 92 : 40) && domain.low < domain.high;
  const double ordinary = unusual || !has_usual ? contents.ordinary_scalar() : usual;
  if (domain.freedom == Domain::Freedom::calm) {
    return ordinary;
  }
  if (in(Regime::scalar) && percent(90)) {
    return contents.unholdable_scalar(ordinary, seen_);
  }
  if (in(Regime::extreme) && percent(40)) {
    return contents.extreme_scalar(ordinary);
  }
  if (in(Regime::special) && percent(40)) {
    return contents.special_scalar(ordinary, seen_);
  }
  return ordinary;
}

}  // namespace assay::property
