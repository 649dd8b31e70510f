#pragma once

// libtorch's own norm layers, in the input's dtype and layout. On a device they get an input
// without its offset. On the CPU, or when switched off, they are the plain calls.

#include <tuple>
#include <vector>

#include "ops/workarounds/families/reductions/norm.hpp"

namespace assay::ops::workarounds {

/// All dims but that of the channels.
std::vector<int64_t> dims_of_channel(const Tensor& input);

/// The input for a kernel of group_norm.
Tensor groups_without_offset(const Tensor& input, int64_t groups);

std::tuple<Tensor, Tensor, Tensor> layer_norm_kernel(const Tensor& input, const Affine& affine,
                                                     double eps);

/// These two also update running statistics with a stride, of which cuDNN would update a copy.
Tensor batch_norm_kernel(const Tensor& input, const Affine& affine,
                         const RunningStatistics& running, bool training, double eps);
Tensor instance_norm_kernel(const Tensor& input, const Affine& affine,
                            const RunningStatistics& running, bool use_input_stats, double eps);

}  // namespace assay::ops::workarounds
