#include "ops/workarounds/families/reductions/norm_kernels.hpp"

#include <ATen/OpMathType.h>
#include <c10/core/GradMode.h>

#include <numeric>

#include "ops/checks/dtypes.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/offset.hpp"

namespace assay::ops::workarounds {
namespace {

using Layer = c10::function_ref<Tensor(const Tensor& input, const RunningStatistics& running)>;

/// The dims from `first` on.
std::vector<int64_t> dims_from(int64_t first, const Tensor& t) {
  std::vector<int64_t> dims(t.dim() - first);
  std::iota(dims.begin(), dims.end(), first);
  return dims;
}

/// `layer`, which takes its statistics over `dims` of the input.
Tensor by_input_statistics(Layer layer, const Tensor& input, IntArrayRef dims,
                           const RunningStatistics& running) {
  const Shifted shifted = without_offset_on_device(input, dims);
  if (!shifted.offset.defined() || !running.mean.defined()) {
    return layer(shifted.values, running);
  }
  // The backward pass holds on to these, and would object to a later change.
  const auto copy = [](const Tensor& t) { return t.clone(at::MemoryFormat::Contiguous); };
  const RunningStatistics copies{copy(running.mean), copy(running.variance), running.momentum};
  Tensor output = layer(shifted.values, copies);
  const c10::NoGradGuard no_grad;
  const Tensor offsets =
      shifted.offset.reshape({-1, input.size(1)}).to(at::toOpMathType(input.scalar_type()));
  const double share = running.momentum / static_cast<double>(offsets.size(0));
  running.mean.copy_(copies.mean + (offsets * share).sum(0));
  running.variance.copy_(copies.variance);
  return output;
}

/// `layer`, which may expand (x - mean) rstd into two products. A half input is too coarse for
/// their roundings to show.
Tensor by_running_statistics(Layer layer, const Tensor& input, const RunningStatistics& running) {
  if (!works_blind(input) || is_half(input) || running.mean.dtype() != input.dtype()) {
    return layer(input, running);
  }
  std::vector<int64_t> shape(input.dim() - 1, 1);
  shape[0] = input.size(1);
  return layer(input - running.mean.detach().view(shape),
               {at::zeros_like(running.mean), running.variance, running.momentum});
}

}  // namespace

std::vector<int64_t> dims_of_channel(const Tensor& input) {
  std::vector<int64_t> dims = dims_from(1, input);
  dims[0] = 0;
  return dims;
}

Tensor groups_without_offset(const Tensor& input, int64_t groups) {
  if (!works_blind(input) || input.numel() == 0) {
    return input;
  }
  const Tensor grouped = input.unflatten(1, {groups, -1});
  return without_offset_on_device(grouped, dims_from(2, grouped)).values.flatten(1, 2);
}

std::tuple<Tensor, Tensor, Tensor> layer_norm_kernel(const Tensor& input, const Affine& affine,
                                                     double eps) {
  const Shifted shifted = without_offset_on_device(input, -1);
  // libtorch's second derivative needs a weight beside a bias.
  const Tensor weight = is_differentiated(affine.bias) ? weight_for(affine) : affine.weight;
  const auto [output, mean, rstd] =
      at::native_layer_norm(shifted.values, {input.size(-1)}, weight, affine.bias, eps);
  return {output, shifted.offset.defined() ? mean + shifted.offset : mean, rstd};
}

Tensor batch_norm_kernel(const Tensor& input, const Affine& affine,
                         const RunningStatistics& running, bool training, double eps) {
  const auto layer = [&](const Tensor& x, const RunningStatistics& own) {
    return at::batch_norm(x, affine.weight, affine.bias, own.mean, own.variance, training,
                          own.momentum, eps, /*cudnn_enabled=*/true);
  };
  return training ? by_input_statistics(layer, input, dims_of_channel(input), running)
                  : by_running_statistics(layer, input, running);
}

Tensor instance_norm_kernel(const Tensor& input, const Affine& affine,
                            const RunningStatistics& running, bool use_input_stats, double eps) {
  const auto layer = [&](const Tensor& x, const RunningStatistics& own) {
    return at::instance_norm(x, affine.weight, affine.bias, own.mean, own.variance, use_input_stats,
                             own.momentum, eps, /*cudnn_enabled=*/false);
  };
  return use_input_stats ? by_input_statistics(layer, input, dims_from(2, input), running)
                         : by_running_statistics(layer, input, running);
}

}  // namespace assay::ops::workarounds
