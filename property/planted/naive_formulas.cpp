#include <cmath>
#include <numeric>
#include <span>

#include "property/planted/planted_fault.hpp"

namespace assay::planted {
namespace {

using Floats = std::span<const float>;

std::vector<float> floats_of(const Array& array) {
  const Reals values = array.reals();
  return {values.begin(), values.end()};
}

/// Recomputes f32 results element by element. Other dtypes stay right, which is harder to catch.
Fault in_f32(float (*formula)(float)) {
  return after([formula](const Case& test, Outcome& outcome) {
    const auto& input = test.arg<Operand>("t");
    for (std::int64_t index = 0; input.dtype == DType::f32 && index < input.size(); ++index) {
      outcome.outputs.front().values.set(index, formula(static_cast<float>(input.real(index))));
    }
  });
}

/// Recomputes a reduction of all elements in one dtype.
Fault reducing(DType dtype, double (*formula)(Floats)) {
  return after([=](const Case& test, Outcome& outcome) {
    const auto& input = test.arg<Operand>("t");
    if (input.dtype == dtype && input.size() > 1) {
      outcome.outputs.front().values.set(0, formula(floats_of(input)));
    }
  });
}

/// Recomputes f32 results from each element and the sum of exponentials along the last dim.
Fault unshifted(float (*formula)(float element, float sum_of_exp)) {
  return after([formula](const Case& test, Outcome& outcome) {
    const auto& input = test.arg<Operand>("t");
    const auto dim = test.arg<std::int64_t>("dim");
    if (input.dtype != DType::f32 || input.size() < 2 || (dim != -1 && dim != input.rank() - 1)) {
      return;
    }
    const std::vector<float> values = floats_of(input);
    const std::int64_t width = input.shape.back();
    Array& result = outcome.outputs.front().values;
    const std::int64_t results_per_row = result.size() / (input.size() / width);
    for (std::int64_t index = 0; index < result.size(); ++index) {
      const Floats row = Floats(values).subspan(index / results_per_row * width, width);
      const float sum = std::accumulate(row.begin(), row.end(), 0.0F,
                                        [](float total, float x) { return total + std::exp(x); });
      result.set(index, formula(row[index % results_per_row], sum));
    }
  });
}

double one_pass_variance(Floats values) {
  const auto count = static_cast<float>(values.size());
  const float sum = std::accumulate(values.begin(), values.end(), 0.0F);
  const float squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0F);
  return (squares - (sum * sum / count)) / (count - 1);
}

template <DType Accumulator>
double sum_in(Floats values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double total, float x) { return round_to(Accumulator, total + x); });
}

double mean_of_f16_sum(Floats values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return round_to(DType::f16, sum) / static_cast<double>(values.size());
}

double unscaled_norm(Floats values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0F));
}

/// Keeps `bits` bits of the significand, rounding towards zero.
double truncated(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::trunc(std::ldexp(fraction, bits)), exponent - bits);
}

void truncate_to_bf16(const Case& test, Outcome& outcome) {
  const auto& input = test.arg<Operand>("t");
  Array& result = outcome.outputs.front().values;
  for (std::int64_t index = 0; result.dtype == DType::bf16 && index < result.size(); ++index) {
    result.set(index, truncated(input.real(index), info(DType::bf16).digits));
  }
}

void round_exponent(Case& test) {
  if (is_half(test.dtype())) {
    test.args["exponent"] = round_to(test.dtype(), test.arg<double>("exponent"));
  }
}

void skip_vector_tail(const Case& /*test*/, Outcome& outcome) {
  constexpr std::int64_t kVectorWidth = 16;
  Array& result = outcome.outputs.front().values;
  const std::int64_t body = result.size() / kVectorWidth * kVectorWidth;
  for (std::int64_t index = body; body > 0 && index < result.size(); ++index) {
    result.set(index, 0);
  }
}

}  // namespace

std::vector<PlantedFault> naive_formulas() {
  constexpr int kTf32Digits = 11;
  return {
      {"log1p", "log(1 + x)", in_f32([](float x) { return std::log(1 + x); })},
      {"expm1", "exp(x) - 1", in_f32([](float x) { return std::exp(x) - 1; })},
      {"erfc", "1 - erf(x)", in_f32([](float x) { return 1 - std::erf(x); })},
      {"round", "ties away from zero", in_f32([](float x) { return std::round(x); })},
      {"sigmoid", "exp(x) / (1 + exp(x))",
       in_f32([](float x) { return std::exp(x) / (1 + std::exp(x)); })},
      {"tanh_op", "from one exponential",
       in_f32([](float x) { return 1 - (2 / (std::exp(2 * x) + 1)); })},
      {"relu", "NaN becomes zero", in_f32([](float x) { return x > 0 ? x : 0; })},
      {"softmax", "no shift by the maximum",
       unshifted([](float x, float sum) { return std::exp(x) / sum; })},
      {"log_softmax", "no shift by the maximum",
       unshifted([](float x, float sum) { return x - std::log(sum); })},
      {"logsumexp", "no shift by the maximum",
       unshifted([](float, float sum) { return std::log(sum); })},
      {"var", "one-pass variance", reducing(DType::f32, one_pass_variance)},
      {"sum", "accumulated in bf16", reducing(DType::bf16, sum_in<DType::bf16>)},
      {"sum", "accumulated in f16", reducing(DType::f16, sum_in<DType::f16>)},
      {"mean", "sum stored in f16 before the division", reducing(DType::f16, mean_of_f16_sum)},
      {"norm", "squares overflow", reducing(DType::f32, unscaled_norm)},
      {"matmul", "TF32 inputs",
       map_inputs(DType::f32, [](double x) { return truncated(x, kTf32Digits); })},
      {"mul", "f64 computed in f32",
       map_inputs(DType::f64, [](double x) { return round_to(DType::f32, x); })},
      {"eq_scalar", "integers compared in f32",
       map_inputs(DType::i32, [](double x) { return truncated(x, info(DType::f32).digits); })},
      {"to_dtype", "bf16 truncated, not rounded", after(truncate_to_bf16)},
      {"pow_scalar", "exponent rounded to the half type", before(round_exponent)},
      {"exp", "tail after the last whole vector skipped", after(skip_vector_tail)},
  };
}

}  // namespace assay::planted
