#pragma once

// The norms, right where libtorch's kernels are not. They compute half types in f32. On the CPU
// they look at the statistics, and start again in f64 with rescaling if those are extreme. On a
// device they take the input's offset off first.

#include <tuple>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Either may be absent.
struct Affine {
  Tensor weight;
  Tensor bias;
};

/// Both are present, or neither.
struct RunningStatistics {
  Tensor mean;
  Tensor variance;
  double momentum;
};

/// The number of values in one channel of one sample.
inline int64_t spatial_size(const Tensor& input) {
  return c10::multiply_integers(input.sizes().slice(2));
}

/// The weight, or ones for a bias without one: the backward pass of group_norm then fails, and on
/// CUDA so do those of batch_norm and instance_norm.
Tensor weight_for(const Affine& affine);

/// Whether the layers below replace the plain calls for this input.
bool corrects_norm_layers(const Tensor& input);
bool corrects_group_norm(const Tensor& input, double eps);

std::tuple<Tensor, Tensor, Tensor> layer_norm(const Tensor& input, const Affine& given, double eps);

Tensor group_norm(const Tensor& input, int64_t groups, const Affine& given, double eps);

/// These two use the input's statistics, and blend them into the running ones.
Tensor batch_norm(const Tensor& input, const Affine& affine, const RunningStatistics& running,
                  double eps);
Tensor instance_norm(const Tensor& input, const Affine& affine, const RunningStatistics& running,
                     double eps);

/// batch_norm and instance_norm outside training, where they are the same.
Tensor norm_by_running_statistics(const Tensor& input, const Affine& given,
                                  const RunningStatistics& running, double eps);

/// t / max(p-norm, floor), also where the powers in the norm leave the range of the dtype.
Tensor normalize(const Tensor& t, double p, int64_t dim, double floor);

}  // namespace assay::ops::workarounds
