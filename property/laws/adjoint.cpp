// <A x, y> = <x, A' y> for a convolution and its transpose, and for im2col and col2im. The case's
// input is x and its upstream is y.

#include <fmt/format.h>

#include <cmath>

#include "harness/judge/grading.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

/// Multiples of 1/4 up to 2 make every sum exact in f32, so that the two sides are mostly equal.
void coarsen(Case& call) {
  for (const auto& named : operands_of(call)) {
    for (std::int64_t index = 0; index < named.operand->size(); ++index) {
      const double value = named.operand->real(index);
      named.operand->set(index, std::isfinite(value) ? std::round(std::fmod(value, 2) * 4) / 4 : 1);
    }
  }
}

/// The 1-d convolutions take single numbers where the others take lists.
Integers per_dim(const Case& call, const std::string& name) {
  const auto* single = std::get_if<std::int64_t>(&call.args.at(name));
  return single != nullptr ? Integers{*single} : call.arg<Integers>(name);
}

bool fits_adjoint(const Case& call) {
  if (call.args.contains("output_padding")) {
    // Padding of a whole stride makes room for another window, which the transpose never used.
    const Integers padding = per_dim(call, "output_padding");
    if (!std::ranges::equal(padding, per_dim(call, "stride"), std::less())) {
      return false;
    }
  }
  return !has_empty_tensor(call) && is_tame(call);
}

/// The rows at the end of the padded input that no window of a convolution reaches.
Value unreached_rows(const Case& call) {
  const Shape& input = call.arg<Operand>("input").shape;
  const Shape& weight = call.arg<Operand>("weight").shape;
  const Integers stride = per_dim(call, "stride");
  Integers rows;
  for (std::int64_t dim = 0; dim < std::ssize(stride); ++dim) {
    const std::int64_t from_end = dim - std::ssize(stride);
    const std::int64_t padded =
        input[dim_of(input, from_end)] + (2 * per_dim(call, "padding")[dim]);
    const std::int64_t window =
        (per_dim(call, "dilation")[dim] * (weight[dim_of(weight, from_end)] - 1)) + 1;
    rows.push_back((padded - window) % stride[dim]);
  }
  return rows.size() == 1 ? Value(rows.front()) : Value(rows);
}

Case adjoint_of(const Case& call, const Operand& y) {
  Case adjoint = call;
  adjoint.args["input"] = y;
  adjoint.op = call.signature().about(Trait::adjoint).front().text();
  // These say what the shape of y leaves open. Only one of the two ops has them.
  adjoint.args.erase("output_size");
  adjoint.args.erase("output_padding");
  if (adjoint.signature().find_param("output_size") != nullptr) {
    const Shape& image = call.arg<Operand>("input").shape;
    adjoint.args["output_size"] = Integers{image[dim_of(image, -2)], image.back()};
  }
  if (adjoint.signature().find_param("output_padding") != nullptr) {
    adjoint.args["output_padding"] = unreached_rows(call);
  }
  return adjoint;
}

long double inner_product(const Array& result, const Array& weights) {
  require_shape(result, weights.shape);
  long double total = 0;
  for (std::int64_t index = 0; index < result.size(); ++index) {
    total += static_cast<long double>(result.real(index)) * weights.real(index);
  }
  return total;
}

void check_adjoint(LawCheck& check) {
  Case linear = without_upstream(check.test());
  if (linear.args.contains("bias")) {
    linear.args["bias"] = Absent{};
  }
  const Outcome own = check.run(linear);
  if (check.test().upstream.empty() || check.test().upstream.front().size() == 0) {
    return;
  }
  const auto& x = linear.arg<Operand>("input");
  const Operand& y = check.test().upstream.front();
  const Case adjoint = adjoint_of(linear, y);
  const long double left = inner_product(check.output(own, "result"), y);
  const long double right = inner_product(check.output(check.run(adjoint), "result"), x);

  Verdict& verdict = check.verdict(Direction::forward);
  verdict.elements = 1;
  if (left == right) {
    return;
  }
  const auto error = static_cast<double>(std::abs(left - right));
  double bound = 0;
  for (const Effort effort : {Effort::quick, Effort::thorough}) {
    bound = weighted_bound(check.answer_for(linear, effort), "result", y.reals()) +
            weighted_bound(check.answer_for(adjoint, effort), "result", x.reals());
    if (std::isinf(bound)) {
      verdict.unjudged = 1;
      return;
    }
    if (error <= bound) {
      verdict.worst_ratio = error / bound;
      return;
    }
  }
  Symptom symptom{"inner product"};
  count_disagreement(symptom, linear.dtype(), static_cast<double>(left), static_cast<double>(right),
                     bound);
  verdict.fail(std::move(symptom),
               fmt::format("<{}(input), upstream> is {}, but <input, {}(upstream)> is {} ± {:.2g}",
                           linear.op, static_cast<double>(left), adjoint.op,
                           static_cast<double>(right), bound));
}

}  // namespace

const Law kAdjoint = {
    .name = "adjoint",
    .applies_to = has<Trait::adjoint>,
    .visits =
        [](const Target& target) { return !is_forward(target) && has_ordinary_values(target); },
    .prepare = coarsen,
    .fits = fits_adjoint,
    .run = check_adjoint,
    .cases = 6};

}  // namespace assay::property::laws
