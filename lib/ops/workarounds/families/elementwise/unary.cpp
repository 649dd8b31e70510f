#include "ops/workarounds/families/elementwise/unary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/workarounds/loops/elementwise.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {
namespace {

/// From here on, an exponent or the one below it rounds to an even number.
constexpr double kF32WholeLimit = 0x1p24;
constexpr double kF64WholeLimit = 0x1p53;

/// Nearest, with one rounding: a cast to a half type goes through f32 and rounds twice.
template <class Float>
double nearest(double value) {
  using Limits = std::numeric_limits<Float>;
  if (!std::isfinite(value) || value == 0) {
    return value;
  }
  const int exponent = std::max(std::ilogb(value) + 1, Limits::min_exponent);
  const double step = std::ldexp(1.0, exponent - Limits::digits);
  const double rounded = std::nearbyint(value / step) * step;
  const bool overflows = std::abs(rounded) > static_cast<double>(Limits::max());
  return overflows ? std::copysign(HUGE_VAL, value) : rounded;
}

/// `value` as the result of floating mathematics on `t` stores it.
double stored_like(const Tensor& t, double value) {
  switch (t.scalar_type()) {
    case at::kHalf:
      return nearest<at::Half>(value);
    case at::kBFloat16:
      return nearest<at::BFloat16>(value);
    case at::kDouble:
      return value;
    default:
      return nearest<float>(value);
  }
}

Tensor integers_through_f64(UnaryFunction function, const Tensor& t) {
  return function(t.to(at::kDouble)).to(at::kFloat);
}

bool is_whole(double value) { return value == std::trunc(value); }

/// Whether rounding to f32 changes more about an exponent than its last digits.
bool needs_f64(double exponent) {
  const double rounded = nearest<float>(exponent);
  return std::abs(exponent) >= kF32WholeLimit ||
         (rounded != exponent && (is_whole(rounded) || std::abs(exponent) < 1 / kF32WholeLimit));
}

/// libtorch takes the powers 1/2 and -1/2 as roots, which differ from powers at -0 and -inf.
Tensor raised(const Tensor& x, double p) {
  if (std::abs(nearest<float>(p)) != 0.5) {
    return x.pow(p);
  }
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  return x.nan_to_num(kNan, /*posinf=*/HUGE_VAL, /*neginf=*/HUGE_VAL).pow(p).abs_();
}

/// upstream p x^(p - 1), in an order in which no step overflows unless the last one does.
Tensor power_gradient(const Tensor& upstream, const Tensor& x, double p) {
  // The common exponents are spared a general power, which costs several times as much.
  if (p == 2 || p == 3 || p == 4) {
    Tensor product = upstream * x;
    for (int factors = 2; factors < p; ++factors) {
      product.mul_(x);
    }
    return product.mul_(p);
  }
  if (p == 0.5) {
    return raised(x, -p).mul_(p).mul_(upstream);
  }
  const Tensor root = raised(is_whole(p) ? x.abs() : x, (p - 1) / 2);
  const Tensor signed_root = std::fmod(p, 2) == 0 ? root.copysign(x) : root;
  return (signed_root * p).mul_(root * upstream);
}

Tensor power(const Tensor& t, double exponent) {
  const auto plain = [&](const Tensor& x) { return raised(x, exponent); };
  if (exponent == 0 || exponent == 1) {
    return plain(t);
  }
  // Such an exponent is even, and so is the one below it once f64 has rounded that.
  if (std::abs(exponent) > kF64WholeLimit || exponent == -kF64WholeLimit) {
    return plain(t.abs());
  }
  return with_gradient(
      plain, [=](const Tensor& g, const Tensor& x) { return power_gradient(g, x, exponent); }, t);
}

/// `function(t)`, which is sinh or cosh, where libtorch's exponential has overflowed too.
Tensor hyperbolic_value(UnaryFunction function, const Tensor& t) {
  Tensor result = function(t);
  // CUDA has its own functions. A plug-in's device may run the CPU's.
  const bool is_suspect =
      may_inspect(result) ? has_non_finite(result) : works_blind(result) && !result.is_cuda();
  if (!is_suspect) {
    return result;
  }
  const Tensor root = (t / 2).abs().exp();
  return at::where(result.isinf(), root / 2 * root * result.sign(), result);
}

using Hyperbolic = Tensor (*)(const Tensor&);

/// Each of the two is the other's slope.
Tensor hyperbolic(Hyperbolic function, Hyperbolic slope, const Tensor& t) {
  return with_gradient(
      [=](const Tensor& x) { return hyperbolic_value(function, x); },
      [=](const Tensor& g, const Tensor& x) { return hyperbolic(slope, function, x) * g; }, t);
}

Tensor with_wide_gradient(UnaryFunction function, const GradientFormula& gradient,
                          const Tensor& t) {
  return widen_half_for_gradient(
      [&](const Tensor& wide) { return with_gradient(function, gradient, wide); }, t);
}

Tensor plain_clamp(const Tensor& t, std::optional<double> min, std::optional<double> max) {
  if (min && max) {
    return at::clamp(t, *min, *max);
  }
  return min ? at::clamp_min(t, *min) : at::clamp_max(t, max.value_or(HUGE_VAL));
}

Tensor at_least(const Tensor& t, double limit) {
  const double stored = stored_like(t, limit);
  return stored < limit ? t.gt(stored) : t.ge(stored);
}

Tensor at_most(const Tensor& t, double limit) {
  const double stored = stored_like(t, limit);
  return stored > limit ? t.lt(stored) : t.le(stored);
}

Tensor within(const Tensor& t, std::optional<double> min, std::optional<double> max) {
  if (min && max) {
    return at_least(t, *min).logical_and_(at_most(t, *max));
  }
  return min ? at_least(t, *min) : at_most(t, max.value_or(HUGE_VAL));
}

}  // namespace

Tensor keep_integer_phase(UnaryFunction function, const Tensor& t) {
  if (t.is_floating_point() || !workarounds_enabled()) {
    return function(t);
  }
  return integers_through_f64(function, t);
}

Tensor expm1_with_exact_slope(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return suits_loops(x) && !is_differentiated_again()
               ? from_loop(loops::expm1_gradient, g.contiguous(), x)
               : times(x.exp(), g);
  };
  return with_wide_gradient(at::expm1, gradient, t);
}

Tensor reciprocal_with_late_overflow(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) { return (g / x).div_(x).neg_(); };
  return with_wide_gradient(at::reciprocal, gradient, t);
}

Tensor rsqrt_with_late_overflow(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) { return x.rsqrt() / -2 * g / x; };
  return widen_half([&](const Tensor& wide) { return with_gradient(at::rsqrt, gradient, wide); },
                    t);
}

Tensor sinh_with_late_overflow(const Tensor& t) {
  return widen_half([](const Tensor& x) { return hyperbolic(at::sinh, at::cosh, x); }, t);
}

Tensor cosh_with_late_overflow(const Tensor& t) {
  return widen_half([](const Tensor& x) { return hyperbolic(at::cosh, at::sinh, x); }, t);
}

Tensor asinh_without_squares(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return g / x.hypot(x.new_ones({}));
  };
  return with_wide_gradient(at::asinh, gradient, t);
}

Tensor acosh_without_squares(const Tensor& t) {
  const auto gradient = [](const Tensor& g, const Tensor& x) {
    return g / (x + 1).sqrt() / (x - 1).sqrt();
  };
  return with_wide_gradient(at::acosh, gradient, t);
}

Tensor pow_with_exact_exponent(const Tensor& t, double exponent) {
  if (!workarounds_enabled()) {
    return at::pow(t, exponent);
  }
  const auto raise = [&](const Tensor& x) { return power(x, exponent); };
  if (!t.is_floating_point()) {
    return integers_through_f64(raise, t);
  }
  return needs_f64(exponent) ? in_f64(raise, t) : widen_half(raise, t);
}

Tensor clamp_to_exact_limits(const Tensor& t, std::optional<double> min,
                             std::optional<double> max) {
  const auto stored = [&](std::optional<double> limit) {
    return limit ? std::optional(stored_like(t, *limit)) : limit;
  };
  if (!workarounds_enabled() || (stored(min) == min && stored(max) == max)) {
    return plain_clamp(t, min, max);
  }
  return with_gradient(
      [&](const Tensor& x) { return plain_clamp(x, stored(min), stored(max)); },
      [=](const Tensor& g, const Tensor& x) { return at::where(within(x, min, max), g, 0); }, t);
}

}  // namespace assay::ops::workarounds
