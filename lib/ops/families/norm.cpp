#include "ops/workarounds/families/reductions/norm.hpp"

#include <initializer_list>
#include <utility>

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"
#include "ops/declarations.hpp"
#include "ops/if_defined.hpp"
#include "ops/workarounds/families/reductions/norm_kernels.hpp"
#include "ops/workarounds/mechanisms/offset.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops {
namespace {

/// Each tensor that is present has one value a channel. They share one dtype: that of the input,
/// or f32 beside a half input.
void check_per_channel(const Tensor& input, int64_t channels,
                       std::initializer_list<std::pair<const Tensor&, const char*>> tensors) {
  DtypeSet allowed = dtype_bit(input.scalar_type()) | (is_half(input) ? kF32 : 0);
  if (under_autocast(input)) {
    allowed = kFloats;
  }
  for (const auto& [t, name] : tensors) {
    if (t.defined()) {
      check_shape(t, {channels}, name);
      check_dtype(t, allowed, name);
      check_device(t, input.device(), name);
      allowed = dtype_bit(t.scalar_type());
    }
  }
}

/// The arguments that batch_norm and instance_norm share.
void check_running_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        const Tensor& running_mean, const Tensor& running_var,
                        bool uses_input_stats) {
  check_per_channel(input, input.size(1),
                    {{weight, "weight"},
                     {bias, "bias"},
                     {running_mean, "running_mean"},
                     {running_var, "running_var"}});
  require(running_mean.defined() == running_var.defined(),
          "expected both or neither of running_mean and running_var but received one");
  if (uses_input_stats) {
    Destinations destinations;
    destinations.add(running_mean, "running_mean");
    destinations.add(running_var, "running_var");
    destinations.check_distinct();
  } else {
    require(running_mean.defined(),
            "expected running_mean and running_var outside training but received neither");
  }
}

void check_several_samples(int64_t samples, const Tensor& input) {
  require(samples != 1,
          "expected input to have more than one value for each statistic but received shape ",
          input.sizes());
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor> native_layer_norm(const Tensor& input, const Tensor& weight,
                                                     const Tensor& bias, int64_t normalized_size,
                                                     double eps) {
  check_min_rank(input, 1, "input");
  require(normalized_size == input.size(-1), "expected normalized_size to be ", input.size(-1),
          " but received ", normalized_size);
  check_per_channel(input, normalized_size, {{weight, "weight"}, {bias, "bias"}});
  check_not_negative(eps, "eps");
  if (workarounds::corrects_norm_layers(input)) {
    return workarounds::layer_norm(input, {weight, bias}, eps);
  }
  return workarounds::layer_norm_kernel(input, {weight, bias}, eps);
}

Tensor rms_norm(const Tensor& t, const Tensor& weight, double eps) {
  check_min_rank(t, 1, "t");
  check_shape(weight, {t.size(-1)}, "weight");
  check_same_float(weight, t, "weight");
  check_not_negative(eps, "eps");
  const auto layer = [eps](const Tensor& x, const Tensor& w) {
    return at::rms_norm(workarounds::without_huge_rows(x), x.size(-1), if_defined(w), eps);
  };
  return workarounds::widen_half(layer, t, weight);
}

Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight, const Tensor& bias,
                  double eps) {
  check_min_rank(input, 2, "input");
  check_positive(num_groups, "num_groups");
  require(input.size(1) % num_groups == 0, "expected num_groups to divide the ", input.size(1),
          " channels but received ", num_groups);
  check_per_channel(input, input.size(1), {{weight, "weight"}, {bias, "bias"}});
  check_not_negative(eps, "eps");
  const Tensor scale = workarounds::weight_for({weight, bias});
  if (workarounds::corrects_group_norm(input, eps)) {
    return workarounds::group_norm(input, num_groups, {scale, bias}, eps);
  }
  return at::group_norm(workarounds::groups_without_offset(input, num_groups), num_groups, scale,
                        bias, eps);
}

Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  double momentum, double eps) {
  check_min_rank(input, 2, "input");
  check_running_norm(input, weight, bias, running_mean, running_var, training);
  check_number(momentum, "momentum");
  check_not_negative(eps, "eps");
  if (training) {
    check_several_samples(input.size(0) * workarounds::spatial_size(input), input);
  }
  const Tensor scale = workarounds::weight_for({weight, bias});
  if (workarounds::corrects_norm_layers(input)) {
    const auto layer = training ? workarounds::batch_norm : workarounds::norm_by_running_statistics;
    return layer(input, {scale, bias}, {running_mean, running_var, momentum}, eps);
  }
  return workarounds::batch_norm_kernel(input, {scale, bias}, {running_mean, running_var, momentum},
                                        training, eps);
}

Tensor instance_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                     double momentum, double eps) {
  check_min_rank(input, 2, "input");
  check_running_norm(input, weight, bias, running_mean, running_var, use_input_stats);
  check_number(momentum, "momentum");
  check_not_negative(eps, "eps");
  if (use_input_stats) {
    check_several_samples(workarounds::spatial_size(input), input);
  }
  const Tensor scale = workarounds::weight_for({weight, bias});
  if (workarounds::corrects_norm_layers(input)) {
    const auto layer =
        use_input_stats ? workarounds::instance_norm : workarounds::norm_by_running_statistics;
    return layer(input, {scale, bias}, {running_mean, running_var, momentum}, eps);
  }
  return workarounds::instance_norm_kernel(
      input, {scale, bias}, {running_mean, running_var, momentum}, use_input_stats, eps);
}

Tensor normalize(const Tensor& t, double p, int64_t dim) {
  check_number(p, "p");
  check_dim(dim, t.dim(), "dim");
  constexpr double kSmallestNorm = 1e-12;
  if (workarounds::workarounds_enabled()) {
    return workarounds::normalize(t, p, dim, kSmallestNorm);
  }
  return t / at::linalg_vector_norm(t, p, dim, /*keepdim=*/true).clamp_min(kSmallestNorm);
}

}  // namespace assay::ops
