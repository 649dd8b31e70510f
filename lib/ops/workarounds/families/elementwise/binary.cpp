#include "ops/workarounds/families/elementwise/binary.hpp"

#include <ATen/ScalarOps.h>

#include <cmath>
#include <functional>
#include <optional>
#include <span>

#include "ops/workarounds/loops/elementwise.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/overflow_watch.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops::workarounds {
namespace {

/// Holds the product of any three doubles.
using Wide = long double;

/// Terms are divided by this, so that their sum or difference cannot overflow.
constexpr double kHeadroom = 4;

/// `result` with each element that is not finite replaced by `formula(x, y, z)`, unless that is
/// NaN. An infinity that came in with the inputs then stays, as it does when nothing is repaired.
template <class Formula>
Tensor recompute_overflows(const Tensor& result, const Formula& formula, const Tensor& x,
                           const Tensor& y, const Tensor& z) {
  const auto flat = [&](const Tensor& t) {
    return t.detach().to(at::kDouble).expand(result.sizes()).contiguous();
  };
  const Tensor xs = flat(x);
  const Tensor ys = flat(y);
  const Tensor zs = flat(z);
  const Tensor repaired = flat(result);
  const std::span values(repaired.mutable_data_ptr<double>(), repaired.numel());
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) {
      continue;
    }
    const Wide recomputed = formula(xs.const_data_ptr<double>()[i], ys.const_data_ptr<double>()[i],
                                    zs.const_data_ptr<double>()[i]);
    if (!std::isnan(recomputed)) {
      values[i] = static_cast<double>(recomputed);
    }
  }
  return with_gradient_of(result, repaired.to(result.scalar_type()));
}

/// `plain()`, which is t + value * term(). A device cannot look for an overflow, but the host sees
/// the `value` that is huge enough to cause one beside ordinary tensors.
template <class Formula>
Tensor add_scaled_term(Computation plain, Computation term, double value, const Formula& formula,
                       const Tensor& t, const Tensor& t1, const Tensor& t2) {
  if (works_blind(t) && std::abs(value) > largest_squarable(t.scalar_type())) {
    return recompute_non_finite(
        plain, [&] { return at::add(t / kHeadroom, term(), value / kHeadroom) * kHeadroom; });
  }
  const OverflowWatch watch;
  const Tensor result = plain();
  return watch.overflowed_into(result) ? recompute_overflows(result, formula, t, t1, t2) : result;
}

/// lerp without b - a, which overflows, and is NaN or the wrong infinity beside an infinite end.
/// `rest` is 1 - weight, from before the weight was rounded.
Tensor careful_lerp(const Tensor& a, const Tensor& b, const Tensor& weight, const Tensor& rest) {
  const auto share = [](const Tensor& end, const Tensor& part) {
    return at::where(end.isinf() & (part == 0), 0, end * part);
  };
  const Tensor weighted =
      at::where((a == b) & weight.isfinite(), a, share(a, rest) + share(b, weight));
  const Tensor rescaled = at::lerp(a / kHeadroom, b / kHeadroom, weight) * kHeadroom;
  return at::where(a.isinf() | b.isinf(), weighted, rescaled);
}

/// Narrower tensors have gone to f64 for such a divisor.
bool has_lossy_reciprocal(const Tensor& t, double divisor) {
  return !std::isnormal(1 / divisor) && works_blind(t) && t.scalar_type() == at::kDouble;
}

/// The remainder of f64 tensors. Taking huge multiples of b away first is exact, and keeps each
/// quotient within 2^700.
Tensor remainder_in_stages(Remainder remainder, const Tensor& a, const Tensor& b) {
  constexpr double kStage = 0x1p700;
  const Tensor dividend = a.detach();
  const Tensor divisor = b.detach();
  const Tensor multiple = divisor * kStage;
  Tensor rest = remainder(dividend.fmod(multiple * kStage).fmod(multiple), divisor);
  if (!is_differentiated(a) && !is_differentiated(b)) {
    return rest;
  }
  const Tensor count = ((dividend / divisor) - (rest / divisor)).round();
  return with_gradient_of(a - (count * b), rest);
}

loops::Quotient quotient_of(Remainder remainder) {
  return remainder == Remainder{at::remainder} ? loops::Quotient::floored
                                               : loops::Quotient::truncated;
}

/// Nothing, unless a loop can give every element exactly.
std::optional<Tensor> remainder_from_loop(loops::Quotient kind, const Tensor& a, const Tensor& b) {
  if (!suit_loops(a, b)) {
    return std::nullopt;
  }
  const Tensor rest = from_loop(std::bind_front(loops::remainder, kind), a, b);
  if (has_non_finite(rest)) {
    return std::nullopt;
  }
  if (!is_differentiated(b)) {
    return with_gradient_of(a, rest);
  }
  const auto unchanged = [](const Tensor& g, const Tensor& /*a*/, const Tensor& /*b*/) {
    return g;
  };
  const auto of_b = [kind](const Tensor& g, const Tensor& x, const Tensor& y) {
    return g *
           -at::div(x.detach(), y.detach(), kind == loops::Quotient::floored ? "floor" : "trunc");
  };
  return with_gradients(
      rest, a, unchanged, b,
      gradient_from_loop(std::bind_front(loops::remainder_gradient_of_b, kind), of_b));
}

std::optional<Tensor> remainder_from_loop(loops::Quotient kind, const Tensor& t, double divisor) {
  if (!suits_loops(t)) {
    return std::nullopt;
  }
  const Tensor rest = from_loop(std::bind_front(loops::remainder_by, kind, divisor), t);
  return has_non_finite(rest) ? std::nullopt : std::optional(with_gradient_of(t, rest));
}

Tensor atan2_gradient_of_y(const Tensor& g, const Tensor& y, const Tensor& x) {
  const Tensor radius = at::hypot(y, x);
  return x / radius * g / radius;
}

Tensor atan2_gradient_of_x(const Tensor& g, const Tensor& y, const Tensor& x) {
  return -atan2_gradient_of_y(g, x, y);
}

}  // namespace

Tensor scaled_atan2(const Tensor& a, const Tensor& b) {
  const auto body = [](const Tensor& y, const Tensor& x) {
    if (!workarounds_enabled() || (!is_differentiated(y) && !is_differentiated(x))) {
      return at::atan2(y, x);
    }
    if (suit_loops(y, x)) {
      return with_gradients(at::atan2(y.detach(), x.detach()), y,
                            gradient_from_loop(loops::atan2_gradient_of_y, atan2_gradient_of_y), x,
                            gradient_from_loop(loops::atan2_gradient_of_x, atan2_gradient_of_x));
    }
    // The angle is the same for any scale.
    const Tensor larger = at::maximum(y.detach().abs(), x.detach().abs());
    const Tensor scale = at::where(larger.isfinite().logical_and(larger > 0), larger, 1);
    return at::atan2(y / scale, x / scale);
  };
  return compute_in(for_formula({a, b}), body, a, b);
}

Tensor exact_remainder(Remainder remainder, const Tensor& a, const Tensor& b) {
  if (!workarounds_enabled()) {
    return remainder(a, b);
  }
  if (const auto rest = remainder_from_loop(quotient_of(remainder), a, b)) {
    return *rest;
  }
  // f64 holds the quotient of any two narrower numbers.
  if (a.scalar_type() != at::kDouble && b.scalar_type() != at::kDouble) {
    return compute_in(at::kDouble, remainder, a, b);
  }
  return compute_in(at::kDouble, std::bind_front(remainder_in_stages, remainder), a, b);
}

Tensor exact_remainder(Remainder remainder, const Tensor& t, double divisor) {
  if (!workarounds_enabled()) {
    return remainder(t, at::native::wrapped_scalar_tensor(divisor));
  }
  if (const auto rest = remainder_from_loop(quotient_of(remainder), t, divisor)) {
    return *rest;
  }
  // f64 would drop the last digits of an i64, which are what a remainder keeps.
  const double size = std::abs(divisor);
  if (t.scalar_type() == at::kLong && size > 1 && size < 0x1p63 && size == std::trunc(size)) {
    const Tensor whole = at::scalar_tensor(static_cast<int64_t>(divisor), at::kLong);
    const Tensor rest = remainder(t, whole).to(at::kFloat);
    // As in floating arithmetic, a zero from fmod has the sign of the dividend.
    return at::where(rest == 0, rest.copysign(t), rest);
  }
  const bool huge_quotient = t.scalar_type() == at::kDouble || std::abs(divisor) < 0x1p-800;
  const Tensor b = at::scalar_tensor(divisor, at::kDouble);
  const auto body = [&](const Tensor& a) {
    return huge_quotient ? remainder_in_stages(remainder, a, b) : remainder(a, b);
  };
  return compute_in(at::kDouble, body, t);
}

Tensor quotient(const Tensor& t, double divisor) {
  return has_lossy_reciprocal(t, divisor) ? t / at::full({}, divisor, t.options()) : t / divisor;
}

void divide(const Tensor& t, double divisor) {
  if (has_lossy_reciprocal(t, divisor)) {
    t.div_(at::full({}, divisor, t.options()));
  } else {
    t.div_(divisor);
  }
}

Tensor wide_range_lerp(const Tensor& a, const Tensor& b, double weight) {
  const auto body = [weight](const Tensor& x, const Tensor& y) {
    return recompute_non_finite([&] { return at::lerp(x, y, weight); },
                                [&] {
                                  return careful_lerp(x, y, at::full({}, weight, x.options()),
                                                      at::full({}, 1 - weight, x.options()));
                                });
  };
  return compute_in(for_formula({a, b}, weight), body, a, b);
}

Tensor wide_range_lerp(const Tensor& a, const Tensor& b, const Tensor& weight) {
  const auto body = [](const Tensor& x, const Tensor& y, const Tensor& z) {
    return recompute_non_finite([&] { return at::lerp(x, y, z); },
                                [&] { return careful_lerp(x, y, z, 1 - z); });
  };
  return compute_in(for_formula({a, b, weight}), body, a, b, weight);
}

Tensor wide_range_addcmul(const Tensor& t, const Tensor& t1, const Tensor& t2,
                          const Scalar& value) {
  const double factor = value.toDouble();
  const auto formula = [factor](Wide x, Wide y, Wide z) { return x + (factor * y * z); };
  const auto body = [&](const Tensor& x, const Tensor& y, const Tensor& z) {
    return add_scaled_term([&] { return at::addcmul(x, y, z, value); }, [&] { return y * z; },
                           factor, formula, x, y, z);
  };
  return compute_in(for_formula({t, t1, t2}, factor), body, t, t1, t2);
}

Tensor wide_range_addcdiv(const Tensor& t, const Tensor& t1, const Tensor& t2, double value) {
  if (!workarounds_enabled()) {
    // The plain call cannot always divide by an integer tensor.
    return at::addcdiv(t, t1, t2.is_floating_point() ? t2 : t2.to(at::result_type(t, t1)), value);
  }
  const auto formula = [value](Wide x, Wide y, Wide z) { return x + (value * y / z); };
  const auto body = [&](const Tensor& x, const Tensor& y, const Tensor& z) {
    const auto plain = [&] {
      return is_differentiated(z) ? at::add(x, y / z, value) : at::addcdiv(x, y, z, value);
    };
    return add_scaled_term(plain, [&] { return y / z; }, value, formula, x, y, z);
  };
  return compute_in(for_formula({t, t1, t2}, value), body, t, t1, t2);
}

}  // namespace assay::ops::workarounds
