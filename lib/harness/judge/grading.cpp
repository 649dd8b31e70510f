#include "harness/judge/grading.hpp"

#include <algorithm>
#include <cmath>

#include "harness/judge/symptom.hpp"

namespace assay::harness {
namespace {

// The square of this is near the end of the range of f32.
constexpr double kHuge = 0x1p60;
// A narrower type's range ends within this factor of its largest value.
constexpr double kEdgeFactor = 4;
constexpr int kFewBits = 8;
constexpr double kLargestSmallError = 0.125;
// A few roundings of a value of the size of the op's own.
constexpr double kSaturationInEps = 4;
// Below this share of a tensor, zeros and subnormals of f16 may be ordinary draws.
constexpr std::int64_t kOneByChanceIn = 64;

bool is_huge(DType dtype, double value) {
  return !(std::abs(value) < std::min(kHuge, info(dtype).largest / kEdgeFactor));
}

bool has_any(std::string_view cause, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return cause.find(word) != std::string_view::npos; });
}

/// Counts the inputs of a case that ordinary programs do not hold.
class ExtremeInputs {
 public:
  explicit ExtremeInputs(const Case& test)
      : dtype_(test.dtype()), pointwise_(test.signature().has(Trait::curve)) {
    for_each_argument(test, [&](const std::string&, const Value& value) { add_argument(value); });
    for (const Operand& upstream : test.upstream) {
      add(upstream);
    }
  }

  /// Whether they may be behind this many wrong elements.
  [[nodiscard]] bool explain(std::int64_t wrong) const {
    if (scalar_) {
      return true;
    }
    return pointwise_ && wrong > 0 ? elements_ >= wrong : in_earnest_;
  }

 private:
  void add_argument(const Value& value) {
    std::ranges::for_each(operands_in(value), [&](const Operand& entry) { add(entry); });
    if (const auto* scalar = std::get_if<double>(&value)) {
      add(*scalar);
    } else if (const auto* scalars = std::get_if<Reals>(&value)) {
      std::ranges::for_each(*scalars, [&](double entry) { add(entry); });
    }
  }

  /// An infinite limit or order is an ordinary argument, and so is an eps below the range of f16.
  void add(double scalar) {
    scalar_ = scalar_ ||
              (!std::isinf(scalar) && (is_huge(dtype_, scalar) || is_extreme(DType::f64, scalar)));
  }

  void add(const Operand& operand) {
    add_values(operand);
    if (operand.grad) {
      add_values(*operand.grad);
    }
  }

  void add_values(const Array& array) {
    std::int64_t faint = 0;
    for (const double value : array.reals()) {
      if (is_extreme(array.dtype, value) || (value == 0 && std::signbit(value))) {
        ++elements_;
        const bool is_faint = value == 0 || (array.dtype == DType::f16 && std::abs(value) < 1);
        faint += is_faint ? 1 : 0;
        in_earnest_ = in_earnest_ || !is_faint;
      }
    }
    in_earnest_ = in_earnest_ || (faint > 0 && faint * kOneByChanceIn >= array.size());
  }

  DType dtype_;
  bool pointwise_;
  bool scalar_ = false;
  std::int64_t elements_ = 0;
  bool in_earnest_ = false;
};

double largest_ordinary(const Array& array) {
  double largest = 0;
  for (const double value : array.reals()) {
    largest = is_extreme(array.dtype, value) ? largest : std::max(largest, std::abs(value));
  }
  return largest;
}

/// Where a function levels off, its value or its slope is far below the values around it. An error
/// of a few of their last bits may then be all of it, as in the gradient of a sigmoid at 8.
bool is_saturation(const Symptom& symptom, const Case& test, Direction direction) {
  double scale = 0;
  if (direction != Direction::forward && !test.upstream.empty() &&
      test.signature().has(Trait::saturates)) {
    scale = largest_ordinary(test.upstream.front());
  } else if (direction == Direction::forward && test.signature().has(Trait::curve)) {
    scale = std::min(1.0, largest_ordinary(*operands_of(test).front().operand));
  }
  return scale > 0 && symptom.far_error_in_eps <= kSaturationInEps * scale;
}

/// As if all inputs were ordinary.
Severity by_size(const Symptom& symptom, const Case* test, Direction direction) {
  // These are told from many errors together, each of which may be within its bound.
  if (has_any(symptom.cause, {" precision", " bias"})) {
    return symptom.relative_error <= kLargestSmallError ? Severity::inexact : Severity::wrong;
  }
  if (symptom.wrong + symptom.near + symptom.far == 0) {
    return Severity::wrong;
  }
  if (symptom.far > 0) {
    return test != nullptr && is_saturation(symptom, *test, direction) ? Severity::inexact
                                                                       : Severity::wrong;
  }
  return symptom.near > 0 ? Severity::inexact : Severity::edge;
}

}  // namespace

bool is_extreme(DType dtype, double value) {
  const double least = is_float(dtype) ? std::max(1 / kHuge, info(dtype).smallest_normal) : 0;
  return is_huge(dtype, value) || (value != 0 && std::abs(value) < least);
}

bool is_few_bits(DType dtype, double ratio, double relative_error) {
  return is_float(dtype) && relative_error <= kLargestSmallError &&
         ratio <= std::ldexp(1.0, std::min(kFewBits, info(dtype).digits / 2));
}

void count_disagreement(Symptom& symptom, DType dtype, double one, double other, double bound) {
  Symptom measured;
  add_wrong_element(measured, dtype, one, other, bound);
  symptom.near += measured.near;
  symptom.far += measured.far;
  symptom.far_error_in_eps = std::max(symptom.far_error_in_eps, measured.far_error_in_eps);
}

Severity severity_of(const Verdict& verdict, const Case* test) {
  if (verdict.status > Status::fail) {
    return Severity::crash;
  }
  const std::optional<ExtremeInputs> extremes =
      test == nullptr ? std::nullopt : std::optional(ExtremeInputs(*test));
  const auto grade = [&](const Symptom& symptom) {
    if (symptom.cause.starts_with("damage") || symptom.cause.starts_with("device lost")) {
      return Severity::crash;
    }
    // No value of an input explains these.
    if (has_any(symptom.cause, {" dtype", "host transfer", "off the device", "unsupported"})) {
      return Severity::wrong;
    }
    if (extremes && extremes->explain(symptom.near + symptom.far)) {
      return Severity::edge;
    }
    return by_size(symptom, test, verdict.direction);
  };
  Severity worst = verdict.symptoms.empty() ? grade({verdict.cause}) : Severity::edge;
  for (const Symptom& symptom : verdict.symptoms) {
    worst = std::max(worst, grade(symptom));
  }
  return worst;
}

}  // namespace assay::harness
