#include "ops/workarounds/families/reductions/loss.hpp"

#include <ATen/ExpandUtils.h>

#include <utility>
#include <vector>

#include "ops/cast.hpp"
#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops {
namespace {

using workarounds::workarounds_enabled;

/// The dtype of a loss of these tensors. Autocast computes every loss in f32 at least.
ScalarType loss_dtype(const Tensor& pred, ScalarType dtype) {
  return under_autocast(pred) ? at::promote_types(dtype, at::kFloat) : dtype;
}

/// Both tensors in the dtype of their loss: libtorch promotes in the forward pass only.
std::pair<Tensor, Tensor> promoted(const Tensor& pred, const Tensor& target) {
  const ScalarType dtype = loss_dtype(
      pred, pred.dtype() == target.dtype() ? pred.scalar_type() : at::result_type(pred, target));
  return {cast(pred, dtype), cast(target, dtype)};
}

/// For a loss whose target is labels.
Tensor promoted(const Tensor& pred) { return cast(pred, loss_dtype(pred, pred.scalar_type())); }

void check_reduction(int64_t reduction) {
  require(reduction >= 0 && reduction <= 2,
          "expected reduction to be 0 (none), 1 (mean) or 2 (sum) but received ", reduction);
}

void check_pointwise(const Tensor& pred, const Tensor& target, int64_t reduction) {
  check_reduction(reduction);
  check_shape(target, pred.sizes(), "target");
}

int64_t checked_class_dim(const Tensor& pred) {
  const int64_t dim = pred.dim() == 1 ? 0 : 1;
  require(pred.size(dim) > 0, "expected pred to have at least one class but received shape ",
          pred.sizes());
  return dim;
}

void check_labels(const Tensor& pred, const Tensor& target, int64_t ignore_index) {
  check_dtype(target, kI64, "target");
  const int64_t dim = checked_class_dim(pred);
  at::DimVector samples(pred.sizes());
  samples.erase(samples.begin() + dim);
  check_shape(target, samples, "target");
  const int64_t classes = pred.size(dim);
  if (are_plainly_below(target, classes)) {
    return;
  }
  for_each_host_index(target, [&](int64_t label) {
    require(label == ignore_index || (label >= 0 && label < classes),
            "expected the values of target to be ignore_index or from 0 to ", classes - 1,
            " but received ", label);
  });
}

void check_soft_labels(const Tensor& pred, const Tensor& target, int64_t ignore_index) {
  checked_class_dim(pred);
  check_shape(target, pred.sizes(), "target");
  require(ignore_index < 0, "expected a negative ignore_index with probabilities but received ",
          ignore_index);
}

/// libtorch reads CTC's lengths on the host, wherever they are.
std::vector<int64_t> read_lengths(const Tensor& lengths, int64_t batch, int64_t longest,
                                  const char* name) {
  check_dtype(lengths, kIntegers, name);
  check_shape(lengths, {batch}, name);
  std::vector<int64_t> values;
  for_each_host_index(lengths.cpu(), [&](int64_t length) { values.push_back(length); });
  check_between(values, 0, longest, name);
  return values;
}

/// Only the labels within each length are checked: padding may hold anything.
void check_ctc_labels(const Tensor& targets, IntArrayRef lengths, int64_t classes, int64_t blank) {
  const auto check_label = [&](int64_t label) {
    require(label >= 0 && label < classes && label != blank,
            "expected the values of targets to be from 0 to ", classes - 1,
            " and not blank but received ", label);
  };
  if (targets.dim() == 1) {
    check_shape(targets, {c10::sum_integers(lengths)}, "targets");
    for_each_host_index(targets, check_label);
    return;
  }
  check_shape(targets, {std::ssize(lengths), targets.size(1)}, "targets");
  for (int64_t i = 0; i < std::ssize(lengths) && targets.is_cpu(); ++i) {
    for_each_host_index(targets[i].narrow(0, 0, lengths[i]), check_label);
  }
}

}  // namespace

Tensor mse_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  check_pointwise(pred, target, reduction);
  const auto [x, y] = promoted(pred, target);
  return workarounds_enabled() ? workarounds::mse_loss(x, y, reduction)
                               : at::mse_loss(x, y, reduction);
}

Tensor l1_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  check_pointwise(pred, target, reduction);
  const auto [x, y] = promoted(pred, target);
  return workarounds_enabled() ? workarounds::smooth_l1_loss(x, y, reduction, /*beta=*/0)
                               : at::l1_loss(x, y, reduction);
}

Tensor bce_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  check_pointwise(pred, target, reduction);
  check_same_float(target, pred, "target");
  const auto [x, y] = promoted(pred, target);
  return workarounds_enabled() ? workarounds::bce_loss(x, y, reduction)
                               : at::binary_cross_entropy(x, y, /*weight=*/{}, reduction);
}

Tensor bce_with_logits_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  check_pointwise(pred, target, reduction);
  check_dtype(target, kFloats, "target");
  const auto [x, y] = promoted(pred, target);
  const Tensor loss =
      workarounds_enabled()
          ? workarounds::bce_with_logits_loss(x, y, reduction)
          : at::binary_cross_entropy_with_logits(x, y, /*weight=*/{}, /*pos_weight=*/{}, reduction);
  // As in PyTorch, this loss has the dtype of its target, even if that is the narrower one.
  return cast(loss, loss_dtype(pred, target.scalar_type()));
}

Tensor smooth_l1_loss(const Tensor& pred, const Tensor& target, int64_t reduction, double beta) {
  check_reduction(reduction);
  check_not_negative(beta, "beta");
  const auto [x, y] = promoted(pred, target);
  if (workarounds_enabled()) {
    return workarounds::smooth_l1_loss(x, y, reduction, beta);
  }
  // The gradient of a mean counts the elements of x, so it must have the full shape.
  const auto [full_x, full_y] = at::expand_outplace(x, y);
  return beta == 0 ? at::l1_loss(*full_x, *full_y, reduction)
                   : at::smooth_l1_loss(*full_x, *full_y, reduction, beta);
}

Tensor cross_entropy_loss(const Tensor& pred, const Tensor& target, int64_t reduction,
                          int64_t ignore_index, double label_smoothing) {
  check_reduction(reduction);
  check_probability(label_smoothing, "label_smoothing");
  check_min_rank(pred, 1, "pred");
  const bool soft = target.is_floating_point();
  if (soft) {
    check_soft_labels(pred, target, ignore_index);
  } else {
    check_labels(pred, target, ignore_index);
  }
  const auto [x, y] = soft ? promoted(pred, target) : std::pair(promoted(pred), target);
  if (workarounds_enabled()) {
    return workarounds::cross_entropy_loss(x, y, reduction, ignore_index, label_smoothing);
  }
  return at::cross_entropy_loss(x, y, /*weight=*/{}, reduction, ignore_index, label_smoothing);
}

Tensor nll_loss(const Tensor& pred, const Tensor& target, int64_t reduction, int64_t ignore_index) {
  check_reduction(reduction);
  check_rank(pred, 1, 2, "pred");
  check_labels(pred, target, ignore_index);
  if (workarounds_enabled()) {
    return workarounds::nll_loss(promoted(pred), target, reduction, ignore_index);
  }
  return at::nll_loss(pred, target, /*weight=*/{}, reduction, ignore_index);
}

Tensor kl_div_loss(const Tensor& pred, const Tensor& target, int64_t reduction, bool log_target) {
  check_reduction(reduction);
  check_dtype(target, kFloats, "target");
  const auto [x, y] = promoted(pred, target);
  return workarounds_enabled() ? workarounds::kl_div_loss(x, y, reduction, log_target)
                               : at::kl_div(x, y, reduction, log_target);
}

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, int64_t blank, int64_t reduction) {
  check_reduction(reduction);
  check_rank(log_probs, 3, 3, "log_probs");
  check_rank(targets, 1, 2, "targets");
  check_dtype(targets, kIntegers, "targets");
  const int64_t batch = log_probs.size(1);
  const int64_t classes = log_probs.size(2);
  check_between(blank, 0, classes - 1, "blank");
  const auto frames = read_lengths(input_lengths, batch, log_probs.size(0), "input_lengths");
  const auto labels = read_lengths(target_lengths, batch, targets.size(-1), "target_lengths");
  check_ctc_labels(targets, labels, classes, blank);
  if (workarounds_enabled()) {
    return workarounds::ctc_loss(promoted(log_probs), {targets, frames, labels, blank}, reduction);
  }
  return at::ctc_loss(log_probs, targets, frames, labels, blank, reduction);
}

}  // namespace assay::ops
