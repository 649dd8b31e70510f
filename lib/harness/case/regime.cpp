#include "harness/case/regime.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "harness/tensor/elements.hpp"

namespace assay::harness {
namespace {

using Regimes = std::set<Regime>;

constexpr std::array<std::string_view, kAllRegimes.size()> kNames = {
    "ordinary", "layout", "threshold", "special", "extreme", "long", "offset", "scalar"};

constexpr std::int64_t kLeastThresholdSize = 15;
constexpr std::int64_t kLargestThresholdSize = 513;
// A running sum of ones stalls at these counts in bf16 and in f16.
constexpr std::int64_t kLongInBF16 = 256;
constexpr std::int64_t kLong = 2048;
constexpr double kLargeMagnitude = 64;
constexpr double kTinyMagnitude = 0x1p-12;
constexpr double kLeastOffset = 32;
constexpr double kOffsetToRange = 8;
/// f32 holds every integer up to this one.
constexpr double kLargeInteger = 0x1p24;

void classify_geometry(const Operand& operand, Regimes& regimes) {
  if (!operand.within.empty() ||
      (operand.layout && *operand.layout != Layout{row_major_strides(operand.shape)})) {
    regimes.insert(Regime::layout);
  }
  for (const std::int64_t size : operand.shape) {
    if (size >= kLeastThresholdSize && size <= kLargestThresholdSize) {
      regimes.insert(Regime::threshold);
    }
  }
  if (operand.size() > (operand.dtype == DType::bf16 ? kLongInBF16 : kLong)) {
    regimes.insert(Regime::long_);
  }
}

void classify_integers(const Array& array, Regimes& regimes) {
  double largest = 0;
  for_each_real(array, [&](double value) { largest = std::max(largest, std::abs(value)); });
  if (largest > std::min(kLargeInteger, std::max(info(array.dtype).largest / 2, 1.0))) {
    regimes.insert(Regime::scalar);
  }
}

/// Zeros count in the leading tensor only: masks and fresh state hold them as a matter of course.
void classify_floats(const Array& array, bool leading, Regimes& regimes) {
  const DTypeInfo& type = info(array.dtype);
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  std::int64_t finite = 0;
  bool special = false;
  bool tiny = false;
  for_each_real(array, [&](double value) {
    const double size = std::abs(value);
    if (!std::isfinite(value)) {
      special = true;
      return;
    }
    if (value == 0) {
      special = special || leading || std::signbit(value);
    } else if (size <= kTinyMagnitude) {
      (size < type.smallest_normal ? special : tiny) = true;
    }
    ++finite;
    low = std::min(low, value);
    high = std::max(high, value);
  });
  if (special) {
    regimes.insert(Regime::special);
  }
  if (finite == 0) {
    return;
  }
  const double largest = std::max(std::abs(low), std::abs(high));
  const bool clustered = largest >= kLeastOffset && high - low <= largest / kOffsetToRange;
  const bool offset = finite > 1 && (clustered || (low == high && low != 0));
  if (offset) {
    regimes.insert(Regime::offset);
  }
  const double huge_offset = std::min(std::ldexp(1.0, type.digits), std::sqrt(type.largest));
  if (tiny || largest >= (offset ? huge_offset : kLargeMagnitude)) {
    regimes.insert(Regime::extreme);
  }
}

/// Whether rounding to the call's dtype changes what the scalar means, not just its last digits.
bool is_unholdable(double scalar, const Case& test) {
  const DType dtype = test.dtype();
  if (!is_float(dtype)) {
    return std::abs(scalar) >= kLargeInteger;
  }
  const double rounded = round_to(dtype, scalar);
  if (rounded == scalar) {
    return false;
  }
  if (rounded == 0 || std::isinf(rounded) || scalar == std::trunc(scalar)) {
    return true;
  }
  return std::ranges::any_of(operands_of(test), [&](const Named<const Operand>& named) {
    return named.param != nullptr && std::ranges::count(named.operand->reals(), rounded) > 0;
  });
}

void classify_operand(const Operand& operand, bool leading, Regimes& regimes) {
  classify_geometry(operand, regimes);
  if (!is_float(operand.dtype)) {
    classify_integers(operand, regimes);
    return;
  }
  classify_floats(operand, leading, regimes);
  if (operand.grad) {
    classify_floats(*operand.grad, false, regimes);
  }
}

void classify_argument(const std::string& name, const Value& value, const Case& test,
                       Regimes& regimes) {
  for (const Operand& operand : operands_in(value)) {
    classify_operand(operand, name == test.signature().dtype_param, regimes);
  }
  if (const auto* scalar = std::get_if<double>(&value)) {
    // The usual eps, 1e-8, is below the range of f16.
    if (!std::isfinite(*scalar)) {
      regimes.insert(Regime::special);
    } else if (name != "eps" && is_unholdable(*scalar, test)) {
      regimes.insert(Regime::scalar);
    }
  }
}

}  // namespace

std::string_view name_of(Regime regime) { return kNames.at(static_cast<std::size_t>(regime)); }

std::optional<Regime> regime_named(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt
                               : std::optional(kAllRegimes.at(found - kNames.begin()));
}

std::vector<Regime> regimes_of(const Case& test) {
  Regimes regimes;
  for_each_argument(test, [&](const std::string& name, const Value& value) {
    classify_argument(name, value, test, regimes);
  });
  for (const Operand& upstream : test.upstream) {
    classify_geometry(upstream, regimes);
  }
  if (test.threads > 1) {
    regimes.insert(Regime::threshold);
  }
  if (regimes.empty()) {
    return {Regime::ordinary};
  }
  return {regimes.begin(), regimes.end()};
}

}  // namespace assay::harness
