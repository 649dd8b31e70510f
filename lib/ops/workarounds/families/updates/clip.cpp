#include "ops/workarounds/families/updates/clip.hpp"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <vector>

#include "ops/checks/dtypes.hpp"
#include "ops/families/update_lists.hpp"
#include "ops/workarounds/families/reductions/vector_norm.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {
namespace {

using Limits = std::numeric_limits<double>;

/// What clipping adds to the norm before it divides by it.
constexpr double kNormPadding = 1e-6;

/// A norm in two factors, because their product may overflow. `Number` is a double, or a 0-d f64
/// tensor.
template <class Number>
struct ScaledNorm {
  Number relative;
  Number scale;

  [[nodiscard]] Number value() const { return relative * scale; }

  /// The padded norm, in units of `scale`.
  [[nodiscard]] Number padded() const { return relative + (kNormPadding / scale); }
};

/// The norm of order `p` of one number for each tensor, in f64 on the device of the first.
Tensor combined(TensorList tensors, double p, c10::function_ref<Tensor(const Tensor&)> measure) {
  std::vector<Tensor> measures;
  measures.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    measures.push_back(measure(t).to(tensors.front().device(), at::kDouble));
  }
  return at::linalg_vector_norm(at::stack(measures), p);
}

/// Of a half type, in f32.
Tensor l2_norm(const Tensor& t) {
  const ScalarType precision = at::toOpMathType(t.scalar_type());
  // CUDA widens without a copy, and its sum does not drift.
  return t.is_cuda() ? at::linalg_vector_norm(t, 2, std::nullopt, /*keepdim=*/false, precision)
                     : steady_vector_norm(t.to(precision), 2, {});
}

Tensor largest_magnitude(const Tensor& t) { return t.numel() == 0 ? t.sum() : t.abs().max(); }

template <class Number>
Tensor norm_relative_to(const Number& scale, TensorList tensors) {
  return combined(tensors, 2, [&](const Tensor& t) { return l2_norm(t.to(at::kDouble) / scale); });
}

/// The L2 norm of all the tensors, unless squares overflow or underflow.
double unscaled_norm(TensorList tensors) {
  double squares = 0;
  std::vector<Tensor> others;
  for (const Tensor& t : tensors) {
    if (suits_loops(t)) {
      squares += sum_of_squares(elements<float>(t));
    } else {
      others.push_back(t);
    }
  }
  const double others_norm = others.empty() ? 0 : combined(others, 2, l2_norm).item<double>();
  return std::sqrt(squares + (others_norm * others_norm));
}

/// Rescales only after a look at the plain norm.
ScaledNorm<double> norm_on_host(TensorList tensors) {
  const double norm = unscaled_norm(tensors);
  if (!workarounds_enabled() || !(std::isinf(norm) || norm < 1 / largest_squarable(at::kFloat))) {
    return {norm, 1};
  }
  const auto peak = combined(tensors, Limits::infinity(), largest_magnitude).item<double>();
  if (peak == 0 || std::isinf(peak)) {
    return {peak, 1};
  }
  // The reciprocal of a smaller scale would overflow.
  const double scale = std::max(peak, Limits::min());
  return {norm_relative_to(scale, tensors).item<double>(), scale};
}

/// Cannot look, and so rescales whenever there is f64. The tensors have elements.
ScaledNorm<Tensor> norm_on_device(TensorList tensors) {
  const auto is_f64 = [](const Tensor& t) { return t.scalar_type() == at::kDouble; };
  const bool has_f64 = std::ranges::any_of(tensors, is_f64);
  if (!has_f64 || !workarounds_enabled()) {
    // No square of a narrower type leaves the range of f64.
    const ScalarType precision = has_f64 || workarounds_enabled() ? at::kDouble : at::kFloat;
    const Tensor norms = at::stack(at::_foreach_norm(tensors, 2, precision));
    const Tensor norm = at::linalg_vector_norm(norms).to(at::kDouble);
    return {norm, at::ones_like(norm)};
  }
  const Tensor peaks = at::stack(at::_foreach_norm(tensors, Limits::infinity(), at::kDouble));
  const Tensor scale = peaks.max().clamp(Limits::min(), Limits::max());
  return {norm_relative_to(scale, tensors), scale};
}

void multiply_by_ratio(TensorList tensors, double numerator, double denominator) {
  const double ratio = numerator / denominator;
  const bool underflows = ratio < std::numeric_limits<float>::min();
  const auto rounds_ratio = [](const Tensor& t) { return is_half(t) && !t.is_cuda(); };
  if (!workarounds_enabled() || !(underflows || std::ranges::any_of(tensors, rounds_ratio))) {
    at::_foreach_mul_(tensors, ratio);
    return;
  }
  // After one factor of the root, no element is smaller than it ends up.
  const double root = std::sqrt(numerator) / std::sqrt(denominator);
  for (const Tensor& t : tensors) {
    t.copy_(underflows ? t.to(at::kDouble) * root * root
                       : t.to(at::toOpMathType(t.scalar_type())) * ratio);
  }
}

/// Multiplies tensors of one dtype by the square of `root`, which may underflow that dtype.
void multiply_by_square(TensorList tensors, const Tensor& root) {
  const ScalarType dtype = tensors.front().scalar_type();
  if (!workarounds_enabled()) {
    at::_foreach_mul_(tensors, root.square().to(at::toOpMathType(dtype)));
  } else if (is_half(tensors.front())) {
    const Tensor factor = root.square();
    for (const Tensor& t : tensors) {
      t.mul_(widening(factor, t));
    }
  } else {
    const Tensor factor = root.to(dtype);
    at::_foreach_mul_(tensors, factor);
    at::_foreach_mul_(tensors, factor);
  }
}

}  // namespace

double clip_on_host(TensorList grads, double max_norm) {
  const ScaledNorm<double> norm = norm_on_host(grads);
  if (norm.value() > max_norm) {
    multiply_by_ratio(grads, max_norm / norm.padded(), norm.scale);
  }
  return norm.value();
}

Tensor clip_on_device(TensorList grads, double max_norm) {
  std::vector<Tensor> filled;
  std::ranges::copy_if(grads, std::back_inserter(filled),
                       [](const Tensor& t) { return t.numel() > 0; });
  if (filled.empty()) {
    return at::zeros({}, grads.front().options().dtype(at::kDouble));
  }
  const ScaledNorm<Tensor> scaled = norm_on_device(filled);
  Tensor norm = scaled.value();
  const Tensor root = (max_norm / scaled.padded()).sqrt_().div_(scaled.scale.sqrt());
  root.masked_fill_(norm.gt(max_norm).logical_not(), 1);
  for_each_run(filled, [&](size_t start, size_t count) {
    multiply_by_square(TensorList(filled).slice(start, count), root);
  });
  return norm;
}

}  // namespace assay::ops::workarounds
