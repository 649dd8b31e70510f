#pragma once

// The losses, right where libtorch is not. They compute half types in f32. On the CPU a reduced
// loss that is not finite is computed again, in f64 and dividing before it sums.
// A floating target has the dtype of `pred`.

#include "ops/types.hpp"

namespace assay::ops::workarounds {

Tensor mse_loss(const Tensor& pred, const Tensor& target, int64_t reduction);

/// With a beta of 0 it is the L1 loss.
Tensor smooth_l1_loss(const Tensor& pred, const Tensor& target, int64_t reduction, double beta);

Tensor bce_loss(const Tensor& pred, const Tensor& target, int64_t reduction);

Tensor bce_with_logits_loss(const Tensor& pred, const Tensor& target, int64_t reduction);

Tensor kl_div_loss(const Tensor& pred, const Tensor& target, int64_t reduction, bool log_target);

Tensor nll_loss(const Tensor& pred, const Tensor& target, int64_t reduction, int64_t ignore_index);

Tensor cross_entropy_loss(const Tensor& pred, const Tensor& target, int64_t reduction,
                          int64_t ignore_index, double smoothing);

struct CtcTargets {
  Tensor labels;
  IntArrayRef frame_counts;
  IntArrayRef label_counts;
  int64_t blank;
};

Tensor ctc_loss(const Tensor& log_probs, const CtcTargets& targets, int64_t reduction);

}  // namespace assay::ops::workarounds
