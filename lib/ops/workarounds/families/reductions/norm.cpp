#include "ops/workarounds/families/reductions/norm.hpp"

#include <ATen/OpMathType.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/cast.hpp"
#include "ops/workarounds/families/reductions/norm_kernels.hpp"
#include "ops/workarounds/families/reductions/standardize.hpp"
#include "ops/workarounds/families/reductions/vector_norm.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"
#include "ops/workarounds/mechanisms/offset.hpp"

namespace assay::ops::workarounds {
namespace {

/// A running sum of up to this many terms stays within the usual error of summation.
constexpr int64_t kLongestDriftFree = 1024;

/// The backward kernels spread adjacent values over a vector of running sums.
constexpr int64_t kMostAdjacent = 8 * kLongestPlainSum;

bool is_trained(const Affine& affine) {
  return is_differentiated(affine.weight) || is_differentiated(affine.bias);
}

/// Whether a backward pass would add up too many adjacent values. CUDA adds in a tree.
bool gradient_drifts(const Tensor& input, const Affine& affine, int64_t adjacent) {
  return adjacent > kMostAdjacent && !input.is_cuda() &&
         (is_differentiated(input) || is_trained(affine));
}

/// Whether the kernel would add up too many samples for the parameters' gradients.
bool affine_drifts(const Tensor& input, const Affine& affine, int64_t samples) {
  return samples > kLongestPlainSum && !input.is_cuda() && is_trained(affine);
}

/// The CPU's kernels, and so those of plug-ins, multiply the weight by rstd before it meets the
/// input, which may underflow. On the CPU a look at the weight rules that out.
bool weight_may_underflow(const Tensor& input) { return works_blind(input) && !input.is_cuda(); }

/// The input in f32 if it is of a half type, or in f64 if sums would drift.
Tensor widened(const Tensor& input, bool drifts) {
  return cast(input, drifts ? at::kDouble : at::toOpMathType(input.scalar_type()));
}

bool has_no_wider_type(const Tensor& input) { return input.scalar_type() == at::kDouble; }

/// An optional per-channel tensor, as the kernel for `input` takes it.
Tensor beside(const Tensor& input, const Tensor& t) {
  return t.defined() ? cast(t, input.scalar_type()).contiguous() : t;
}

Affine widened_beside(const Tensor& input, const Affine& affine) {
  return {beside(input, affine.weight), beside(input, affine.bias)};
}

/// `trailing` is the number of dims of `t` after the one that the parameters run along.
Tensor apply_affine(Tensor t, const Affine& affine, int64_t trailing) {
  std::vector<int64_t> shape(trailing + 1, 1);
  shape[0] = t.size(-1 - trailing);
  if (affine.weight.defined()) {
    t = t * affine.weight.to(t.scalar_type()).view(shape);
  }
  return affine.bias.defined() ? t + affine.bias.to(t.scalar_type()).view(shape) : t;
}

Tensor apply_channel_affine(const Tensor& t, const Affine& affine) {
  return apply_affine(t, affine, t.dim() - 2);
}

/// libtorch refuses some empty inputs, and turns the running statistics of others into NaN.
Tensor normalize_nothing(const Tensor& input, const Affine& affine) {
  return apply_channel_affine(input.clone(), affine);
}

/// Row-major, in a shape that cannot pass for channels_last: its own, or else [N, C, rest].
Tensor as_rows(const Tensor& input) {
  const Tensor rows = input.contiguous();
  const bool is_unambiguous = input.size(1) > 1 && spatial_size(input) > 1;
  return is_unambiguous ? rows : rows.view({input.size(0), input.size(1), -1});
}

/// Autograd does not take the result for a view, which would slow an in-place op on it.
Tensor shaped_like(const Tensor& input, const Tensor& fresh) {
  return fresh.sizes() == input.sizes() ? fresh : at::_unsafe_view(fresh, input.sizes());
}

/// Reaches only libtorch's row-major kernels. The channels_last ones keep a running sum in the
/// input's dtype, which drifts, and their backward pass is also chosen for a row-major input if the
/// upstream gradient is a channels_last batch of one.
std::tuple<Tensor, Tensor, Tensor> batch_kernel(const Tensor& input, const Affine& affine,
                                                const RunningStatistics& running, bool training,
                                                double eps) {
  // Samples of one value a channel count as channels_last, so a long batch of them is transposed.
  const Tensor rows = as_rows(input);
  const bool transposes = rows.size(0) > kLongestDriftFree && spatial_size(rows) == 1;
  auto [output, mean, rstd] = at::native_batch_norm(
      transposes ? rows.transpose(0, 2).contiguous() : rows, affine.weight, affine.bias,
      running.mean, running.variance, training, running.momentum, eps);
  if (output.requires_grad()) {
    output.register_hook([](const Tensor& g) { return g.defined() ? g.contiguous() : g; });
  }
  if (transposes) {
    output = output.transpose(0, 2).contiguous();
  }
  return {shaped_like(input, output), mean, rstd};
}

/// A training step's result, and its mean and unbiased variance, both times `share`.
struct Step {
  Tensor output;
  Tensor mean;
  Tensor variance;
};

Step rescaled_step(const Tensor& input, const Affine& affine, double share, double eps) {
  const Standardized standard = standardize_rescaled(input, dims_of_channel(input), eps);
  const int64_t count = input.numel() / input.size(1);
  const double unbiasing = static_cast<double>(count) / static_cast<double>(count - 1);
  const Tensor deviation = standard.deviation.flatten();
  return {apply_channel_affine(standard.values, affine), standard.mean.flatten() * share,
          deviation * share * deviation * unbiasing};
}

/// The kernel blends into zeros, so that the running statistics are written once, afterwards.
Step training_step(const Tensor& given_input, const Affine& given, double share, double eps) {
  const Tensor input =
      widened(given_input, gradient_drifts(given_input, given, spatial_size(given_input)));
  const Affine affine = widened_beside(input, given);
  // The row-major kernel's running sum is in f64.
  if (has_no_wider_type(given_input) && input.numel() / input.size(1) > kLongestDriftFree) {
    return rescaled_step(input, affine, share, eps);
  }
  constexpr double kLeastShare = 1e-30;
  const RunningStatistics shares{input.new_zeros({input.size(1)}), input.new_zeros({input.size(1)}),
                                 share};
  const Shifted shifted = without_offset_on_device(input, dims_of_channel(input));
  const bool is_apart = weight_may_underflow(input);
  const auto [output, mean, rstd] =
      batch_kernel(shifted.values, is_apart ? Affine{} : affine, shares, /*training=*/true, eps);
  if (statistics_are_moderate(mean, rstd, eps) && values_are_moderate(affine.weight) &&
      (share == 0 || std::abs(share) > kLeastShare)) {
    const bool is_shifted = shifted.offset.defined();
    return {is_apart ? apply_channel_affine(output, affine) : output,
            is_shifted ? shares.mean.add(shifted.offset.flatten(), share) : shares.mean,
            shares.variance};
  }
  return rescaled_step(input, affine, share, eps);
}

void blend(const RunningStatistics& running, const Tensor& mean_share,
           const Tensor& variance_share) {
  const c10::NoGradGuard no_grad;
  const auto update = [&](Tensor statistic, const Tensor& share) {
    at::add_outf(share, statistic, 1 - running.momentum, statistic);
  };
  update(running.mean, mean_share);
  update(running.variance, variance_share);
}

/// Whether the sum of the p-th powers, and the quotients in its gradient, were in range.
bool norms_are_moderate(const Tensor& norms, double p) {
  const bool takes_powers = std::isfinite(p) && p != 1;
  const double highest = std::exp2(60 / (takes_powers ? std::max(std::abs(p), 2.0) : 2));
  // A norm whose squares underflow is below the floor anyway.
  return magnitudes_within(norms, takes_powers && p != 2 ? 1 / highest : 0, highest);
}

Tensor normalize_rescaled(const Tensor& t, double p, int64_t dim, double floor) {
  const Tensor magnitudes = t.detach().abs();
  const Tensor dominant = p > 0 ? magnitudes.amax(dim, true) : magnitudes.amin(dim, true);
  // A power of two, so that dividing by it makes no ties.
  const Tensor size = dominant.nan_to_num(1, 1).masked_fill_(dominant == 0, 1);
  const Tensor scale = size / (2 * std::get<0>(size.frexp()));
  if (p == 1) {
    // The slope of the norm is each element's sign, which one that underflows would lose.
    constexpr double kLargestPlainTerm = 0x1p900;
    scale.masked_fill_((scale > 1) & (scale < kLargestPlainTerm), 1);
  } else if (p < 0) {
    // With a norm of at most 1, no scaled value is larger than its result.
    scale.mul_(1 + (scale < 1));
  }
  const Tensor scaled = t / scale;
  const Tensor norms = at::linalg_vector_norm(scaled, p, dim, /*keepdim=*/true);
  const Tensor floored = norms.detach() * scale < floor;
  return at::where(floored, t / floor, scaled) / norms.masked_fill(floored, 1);
}

}  // namespace

Tensor weight_for(const Affine& affine) {
  const bool is_missing = affine.bias.defined() && !affine.weight.defined();
  return is_missing && workarounds_enabled() ? at::ones_like(affine.bias) : affine.weight;
}

bool corrects_norm_layers(const Tensor& input) {
  // CUDA has kernels of its own, whose statistics cannot be looked at without waiting.
  const bool suits_cuda_kernels = input.is_cuda() && !is_half(input) && input.numel() > 0;
  const bool on_device = !under_autocast(input) && !suits_cuda_kernels;
  return workarounds_enabled() && (input.is_cpu() || on_device);
}

bool corrects_group_norm(const Tensor& input, double eps) {
  const bool is_noisy = works_blind(input) && !under_autocast(input) && magnifies_noise(eps);
  return is_noisy || corrects_norm_layers(input);
}

std::tuple<Tensor, Tensor, Tensor> layer_norm(const Tensor& input, const Affine& given,
                                              double eps) {
  const bool drifts = gradient_drifts(input, given, input.size(-1));
  const Tensor wide = widened(input, drifts);
  const Affine affine = widened_beside(wide, given);
  const bool is_apart =
      input.numel() > 0 && affine_drifts(input, given, input.numel() / input.size(-1));
  auto [output, mean, rstd] = layer_norm_kernel(wide, is_apart ? Affine{} : affine, eps);
  if (is_apart) {
    output = apply_affine(output, affine, 0);
  }
  if (input.numel() > 0 &&
      ((drifts && has_no_wider_type(input)) || !statistics_are_moderate(mean, rstd, eps) ||
       !values_are_moderate(affine.weight))) {
    const Standardized standard = standardize_rescaled(wide, -1, eps);
    output = apply_affine(standard.values, affine, 0);
    mean = standard.mean;
    rstd = standard.rstd;
  }
  // The statistics have the dtype of the parameters, which may be wider than the input's.
  const Tensor& parameter = given.weight.defined() ? given.weight : given.bias;
  const ScalarType dtype = parameter.defined() ? parameter.scalar_type() : input.scalar_type();
  return {cast(output, input.scalar_type()), cast(mean, dtype), cast(rstd, dtype)};
}

Tensor group_norm(const Tensor& input, int64_t groups, const Affine& given, double eps) {
  if (input.numel() == 0) {
    return normalize_nothing(input, given);
  }
  const int64_t batch = input.size(0);
  const int64_t channels = input.size(1);
  const bool drifts =
      gradient_drifts(input, given, std::max(spatial_size(input), channels / groups));
  // The channels_last kernel takes the variance as a difference of two large means.
  const Tensor wide = as_rows(widened(input, drifts));
  const Affine affine = widened_beside(wide, given);
  const bool is_apart = affine_drifts(input, given, batch) || weight_may_underflow(input);
  const Affine fused = is_apart ? Affine{} : affine;
  auto [output, mean, rstd] =
      at::native_group_norm(groups_without_offset(wide, groups).contiguous(), fused.weight,
                            fused.bias, batch, channels, spatial_size(wide), groups, eps);
  if (is_apart) {
    output = apply_channel_affine(output, affine);
  }
  // CUDA's kernel, too, expands (x - mean) rstd into two products.
  const bool is_noisy = works_blind(wide) && magnifies_noise(eps);
  if (is_noisy || (drifts && has_no_wider_type(input)) ||
      !statistics_are_moderate(mean, rstd, eps) || !values_are_moderate(affine.weight)) {
    const Standardized standard = standardize_rescaled(wide.view({batch, groups, -1}), -1, eps);
    output = apply_channel_affine(standard.values.view(wide.sizes()), affine);
  }
  return cast(shaped_like(input, output), input.scalar_type());
}

Tensor batch_norm(const Tensor& input, const Affine& affine, const RunningStatistics& running,
                  double eps) {
  if (input.numel() == 0) {
    return normalize_nothing(input, affine);
  }
  const Step step = training_step(input, affine, running.momentum, eps);
  if (running.mean.defined()) {
    blend(running, step.mean, step.variance);
  }
  return cast(step.output, input.scalar_type());
}

Tensor instance_norm(const Tensor& input, const Affine& affine, const RunningStatistics& running,
                     double eps) {
  if (input.numel() == 0) {
    return normalize_nothing(input, affine);
  }
  // Each channel of each sample becomes a channel of a batch of one.
  const int64_t batch = input.size(0);
  const Tensor folded = input.reshape({1, batch * input.size(1), -1});
  const auto repeated = [&](const Tensor& t) {
    return t.defined() ? widened(t, /*drifts=*/false).expand({batch, -1}).flatten() : t;
  };
  const Step step = training_step(folded, {repeated(affine.weight), repeated(affine.bias)},
                                  running.momentum / static_cast<double>(batch), eps);
  if (running.mean.defined()) {
    blend(running, step.mean.view({batch, -1}).sum(0), step.variance.view({batch, -1}).sum(0));
  }
  return step.output.reshape(input.sizes()).to(input.scalar_type());
}

Tensor norm_by_running_statistics(const Tensor& input, const Affine& given,
                                  const RunningStatistics& running, double eps) {
  if (input.numel() == 0) {
    return normalize_nothing(input, given);
  }
  const bool drifts = gradient_drifts(input, given, spatial_size(input));
  const Tensor wide = widened(input, drifts);
  const Affine affine = widened_beside(wide, given);
  const Tensor mean = beside(wide, running.mean);
  const Tensor variance = beside(wide, running.variance);
  // The weight's gradient is summed before it is divided by the deviation.
  const bool sums_input = is_differentiated(affine.weight);
  const bool drifts_in_f64 =
      has_no_wider_type(input) && affine_drifts(input, given, input.numel() / input.size(1));
  if (!drifts_in_f64 && !weight_may_underflow(input) && values_are_moderate(mean) &&
      values_are_moderate(variance) && values_are_moderate(affine.weight) &&
      (!sums_input || values_are_moderate(wide))) {
    // The kernel expands (x - mean) rstd into two products, so an offset is taken off first.
    const bool centres = works_blind(wide) || !running_mean_is_moderate(mean, variance, eps);
    const Tensor values = centres ? apply_channel_affine(wide, {.bias = -mean.detach()}) : wide;
    const RunningStatistics statistics{centres ? at::zeros_like(mean) : mean, variance, 0};
    const auto results = batch_kernel(values, affine, statistics, /*training=*/false, eps);
    return cast(std::get<0>(results), input.scalar_type());
  }
  const Tensor centred = apply_channel_affine(wide.to(at::kDouble), {.bias = -mean.detach()});
  const Tensor rstd = (variance.detach().to(at::kDouble) + eps).rsqrt();
  const Tensor standard = apply_channel_affine(centred, {.weight = rstd});
  return apply_channel_affine(standard, affine).to(input.scalar_type());
}

Tensor normalize(const Tensor& t, double p, int64_t dim, double floor) {
  if (t.numel() == 0) {
    return t.clone();
  }
  // The floor is zero in f16.
  const auto divide_by_norm = [&](const Tensor& x) {
    const Tensor norms =
        steady_vector_norm(x, p, {.dim = at::maybe_wrap_dim(dim, x.dim()), .keepdim = true});
    // With a negative p a moderate norm says nothing about the largest value.
    const bool looks_extreme = may_inspect(x) && (p < 0 || !norms_are_moderate(norms, p));
    // Without a look, assume the worst of the uncommon orders: ordinary values overflow high ones.
    const bool may_be_extreme = works_blind(x) && p != 2 && !under_autocast(x);
    if (p != 0 && (looks_extreme || may_be_extreme)) {
      return in_f64([&](const Tensor& wide) { return normalize_rescaled(wide, p, dim, floor); }, x);
    }
    return x / norms.clamp_min(floor);
  };
  return widen_half(divide_by_norm, t);
}

}  // namespace assay::ops::workarounds
