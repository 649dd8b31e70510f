#include <fmt/format.h>

#include <array>
#include <cmath>

#include "property/planted/planted_fault.hpp"

namespace assay::planted {
namespace {

struct Scale {
  DType dtype;
  double error;
  std::string_view text;
};

constexpr std::array kScales = {Scale{DType::bf16, 0.01, "1%"}, Scale{DType::f16, 0.0015, "0.15%"},
                                Scale{DType::f32, 1e-5, "1e-5"}};
// A result in f32 that is further from the half one than this differs by more than rounding.
constexpr double kWidestRoundingInUlps = 4;

bool is_affected(const Case& test, const Output& output, DType dtype, Direction direction) {
  return test.dtype() == dtype && output.values.dtype == dtype &&
         direction_of_output(test, output.name) == direction;
}

Fault scaled(const Scale& scale, Direction direction) {
  return after([=](const Case& test, Outcome& outcome) {
    for (Output& output : outcome.outputs) {
      if (is_affected(test, output, scale.dtype, direction)) {
        map_elements(output.values, [&](double value) {
          const double larger = value * (1 + scale.error);
          // An overflow would give the fault away.
          return std::abs(larger) <= info(scale.dtype).largest ? larger : value;
        });
      }
    }
  });
}

Case widened_to_f32(Case test, DType half) {
  for_each_array(test, [half](Array& values) {
    if (values.dtype == half) {
      values = Array::of(DType::f32, values.shape, values.reals());
    }
  });
  for (const Param& param : test.signature().params) {
    const auto found = test.args.find(param.name);
    if (param.type == Type::dtype && found != test.args.end() &&
        found->second == Value(static_cast<std::int64_t>(half))) {
      found->second = static_cast<std::int64_t>(DType::f32);
    }
  }
  return test;
}

void truncate_from(const Array& wide, Array& values) {
  for (std::int64_t index = 0; index < values.size(); ++index) {
    const double exact = wide.real(index);
    const double step = ulp_at(values.dtype, exact);
    if (std::abs(exact - values.real(index)) <= kWidestRoundingInUlps * step) {
      values.set(index, std::trunc(exact / step) * step);
    }
  }
}

/// Computes in f32, and drops the low bits.
Fault truncating(DType half, Direction direction) {
  return [=](Subject& subject, const Case& test) {
    Outcome outcome = subject.run(test);
    // A trajectory in f32 would not round its state between the calls.
    if (test.dtype() != half || test.direction() < direction || !test.then.empty()) {
      return outcome;
    }
    const Outcome wide = subject.run(widened_to_f32(test, half));
    for (Output& output : outcome.outputs) {
      const Array* exact = wide.find(output.name);
      if (is_affected(test, output, half, direction) && exact != nullptr &&
          exact->shape == output.values.shape) {
        truncate_from(*exact, output.values);
      }
    }
    return outcome;
  };
}

/// TF32 has the digits of f16 and the range of f32.
double round_to_tf32(double value) {
  int exponent = 0;
  const double digits = round_to(DType::f16, std::frexp(value, &exponent));
  const double rounded = std::ldexp(digits, exponent);
  return std::abs(rounded) <= info(DType::f32).largest ? rounded : value;
}

}  // namespace

std::vector<PlantedFault> small_faults(const Signature& op) {
  std::vector<PlantedFault> faults;
  const auto add = [&](DType dtype, std::string name, Fault fault) {
    if (op.kind == Kind::op && op.supports(dtype)) {
      faults.push_back(
          {std::string(op.name), std::move(name), std::move(fault), FaultKind::small, dtype});
    }
  };
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    if (direction == Direction::backward && !op.differentiable()) {
      break;
    }
    const std::string_view outputs = direction == Direction::forward ? "values" : "gradients";
    for (const Scale& scale : kScales) {
      add(scale.dtype, fmt::format("{} {} {} too large", name_of(scale.dtype), outputs, scale.text),
          scaled(scale, direction));
    }
    for (const DType half : {DType::bf16, DType::f16}) {
      add(half, fmt::format("{} {} truncated", name_of(half), outputs),
          truncating(half, direction));
    }
  }
  if (op.has(Trait::products)) {
    add(DType::f32, "TF32 operands", map_inputs(DType::f32, round_to_tf32));
  }
  return faults;
}

}  // namespace assay::planted
