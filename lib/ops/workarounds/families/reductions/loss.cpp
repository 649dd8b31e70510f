#include "ops/workarounds/families/reductions/loss.hpp"

#include <ATen/ExpandUtils.h>

#include <algorithm>
#include <cmath>

#include "ops/workarounds/families/elementwise/activation.hpp"
#include "ops/workarounds/loops/elementwise.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"
#include "ops/workarounds/mechanisms/recompute.hpp"

namespace assay::ops::workarounds {
namespace {

constexpr int64_t kNone = at::Reduction::None;
constexpr int64_t kMean = at::Reduction::Mean;
/// binary_cross_entropy clamps its logarithms here.
constexpr double kLogFloor = -100;

using Loss = c10::function_ref<Tensor(const Tensor& pred, const Tensor& target)>;

/// `quick`, or `careful` in f64 if a result that is small enough to look at is not finite.
Tensor with_retry(Loss quick, Loss careful, const Tensor& pred, const Tensor& target) {
  const auto suspect = [&](const Tensor& loss, const Tensor& x) {
    const bool is_small = loss.numel() < x.numel() || loss.dim() == 0;
    return is_small && target.numel() > 0 && has_non_finite(loss);
  };
  return recompute_in_f64(quick, suspect, careful, pred, target);
}

Tensor reduce(const Tensor& losses, int64_t reduction) {
  if (reduction == kNone) {
    return losses;
  }
  return reduction == kMean ? losses.mean() : losses.sum();
}

int64_t divisor(int64_t count, int64_t reduction) { return reduction == kMean ? count : 1; }

Tensor divisor(const Tensor& kept, int64_t reduction) {
  return reduction == kMean ? kept.sum() : kept.new_ones({}, at::kLong);
}

/// Finishes a reduction whose terms have been divided already.
Tensor add_up(const Tensor& shares, int64_t reduction) {
  return reduction == kNone ? shares : shares.sum();
}

/// For a loss whose terms cannot overflow, though their sum can.
Tensor reduce_with_retry(Loss terms, const Tensor& pred, const Tensor& target, int64_t reduction) {
  const auto quick = [&](const Tensor& x, const Tensor& y) {
    return reduce(terms(x, y), reduction);
  };
  const auto careful = [&](const Tensor& x, const Tensor& y) {
    const Tensor losses = terms(x, y);
    return add_up(losses / divisor(losses.numel(), reduction), reduction);
  };
  return with_retry(quick, careful, pred, target);
}

/// Zeros whose derivative by `t` is `slope`, which may be infinite. Adding them fixes a gradient.
Tensor zeros_with_slope(const Tensor& t, const Tensor& slope) {
  const auto zeros = [](const Tensor& x) { return at::zeros_like(x); };
  const auto gradient = [slope](const Tensor& g, const Tensor& /*x*/) { return g * slope; };
  return with_gradient(zeros, gradient, t);
}

/// libtorch's gradient of the prediction divides by at least 1e-12, and that of the target ignores
/// the floor under the logarithms.
Tensor bce_terms_with_exact_slopes(const Tensor& pred, const Tensor& target) {
  const auto of_pred = [](const Tensor& g, const Tensor& p, const Tensor& t) {
    constexpr double kSlopeAtEnds = 1e12;
    const Tensor inside = at::where(p.log() > kLogFloor, (p - t) / (p * (1 - p)), 1 - t);
    // At 0 and 1 the slope is not defined, and libtorch's pushes a wrong prediction back.
    return g * at::where((p == 0) | (p == 1), (p - t) * kSlopeAtEnds, inside);
  };
  const auto of_target = [](const Tensor& g, const Tensor& p, const Tensor& /*t*/) {
    return g * ((-p).log1p().clamp_min(kLogFloor) - p.log().clamp_min(kLogFloor));
  };
  const Tensor terms =
      at::binary_cross_entropy(pred.detach(), target.detach(), /*weight=*/{}, kNone);
  return with_gradients(terms, pred, of_pred, target, of_target);
}

bool needs_exact_bce_slopes(const Tensor& pred) {
  // libtorch's second derivative adds 1e-12 to its divisors, which f32 sees below this.
  constexpr double kMargin = 1e-5;
  // The kernel takes two scalar logarithms of each element, beside which this look is cheap.
  return works_blind(pred) || pred.scalar_type() == at::kDouble ||
         !magnitudes_within(pred, kMargin, std::nextafter(1.F, 0.F));
}

/// libtorch's (1 - target) pred - log_sigmoid(pred) cancels for a negative pred, and is NaN for an
/// infinite one.
Tensor logit_terms(const Tensor& pred, const Tensor& target) {
  const auto of_target = [](const Tensor& g, const Tensor& x, const Tensor& /*y*/) {
    return (g * x).neg_();
  };
  const auto traced = [](const Tensor& g, const Tensor& x, const Tensor& y) {
    // A sigmoid's slope is exact only where its value is small.
    return g * at::where(x > 0, (1 - y) - x.neg().sigmoid(), x.sigmoid() - y);
  };
  if (suit_loops(pred, target)) {
    return with_gradients(from_loop(loops::logit_loss, pred, target), pred,
                          gradient_from_loop(loops::logit_loss_gradient, traced), target,
                          of_target);
  }
  const auto of_pred = [](const Tensor& g, const Tensor& x, const Tensor& y) {
    const Tensor odds = x.abs().neg().exp();
    const Tensor doubt = odds / (1 + odds);
    return g * at::where(x > 0, (1 - y) - doubt, doubt - y);
  };
  const Tensor x = pred.detach();
  const Tensor miss = (x > 0).to(x.scalar_type()).sub_(target.detach());
  const Tensor terms = (miss * x).masked_fill_(miss == 0, 0).add_(x.abs().neg_().exp_().log1p_());
  return with_gradients(terms, pred, differentiable_as(of_pred, traced), target, of_target);
}

/// libtorch's gradient of the target multiplies by the upstream gradient too early, and so
/// overflows or underflows.
Tensor kl_div_terms(const Tensor& pred, const Tensor& target, bool log_target) {
  if (!is_differentiated(target)) {
    return at::kl_div(pred, target, kNone, log_target);
  }
  const auto of_pred = [=](const Tensor& g, const Tensor& /*x*/, const Tensor& t) {
    return -g * (log_target ? t.exp() : t);
  };
  const auto of_target = [=](const Tensor& g, const Tensor& x, const Tensor& t) {
    return g * (log_target ? t.exp() * (t - x + 1) : t.log() - x + 1);
  };
  return with_gradients(at::kl_div(pred.detach(), target.detach(), kNone, log_target), pred,
                        of_pred, target, of_target);
}

/// A class of probability 0 adds nothing, even if it is masked with -inf. libtorch gives NaN.
Tensor kl_div_terms_of_present_classes(const Tensor& pred, const Tensor& target, bool log_target) {
  const Tensor is_void =
      log_target ? target.isneginf() & ~pred.isnan() : (target == 0) & pred.isinf();
  // Two zeros make a term of 0 in either form.
  return kl_div_terms(at::where(is_void, 0, pred), at::where(is_void, 0, target), log_target);
}

/// CUDA's kernel for a single sample gives 0 for the mean of no losses, and that for a batch NaN.
bool needs_batch_dim(const Tensor& pred, const Tensor& target, int64_t reduction) {
  return works_blind(pred) && pred.dim() == 1 && reduction == kMean && !target.is_floating_point();
}

Tensor cross_entropy_shares(const Tensor& pred, const Tensor& target, int64_t reduction,
                            int64_t ignore_index, double smoothing) {
  const int64_t dim = pred.dim() == 1 ? 0 : 1;
  const int64_t classes = pred.size(dim);
  const Tensor log_probs = log_softmax_of_any_length(pred, dim);
  if (target.is_floating_point()) {
    const Tensor smoothed = target * (1 - smoothing) + smoothing / static_cast<double>(classes);
    return -(log_probs * smoothed / divisor(pred.numel() / classes, reduction)).sum(dim);
  }
  const Tensor kept = target != ignore_index;
  Tensor losses = at::nll_loss_nd(log_probs, target, /*weight=*/{}, kNone, ignore_index);
  if (smoothing > 0) {
    // Halved, because the mean of the largest values may round up.
    const Tensor half_mean = (log_probs / (2 * classes)).sum(dim);
    losses = losses * (1 - smoothing) - at::where(kept, half_mean * (2 * smoothing), 0);
  }
  return losses / divisor(kept, reduction);
}

/// A mask of shape [frames, samples, 1].
Tensor frames_in_use(const Tensor& log_probs, const CtcTargets& targets) {
  const Tensor frame_counts = at::tensor(targets.frame_counts).to(log_probs.device());
  const Tensor frame = at::arange(log_probs.size(0), frame_counts.options()).unsqueeze(1);
  return (frame < frame_counts).unsqueeze(2);
}

/// The loss of each sample. libtorch's gradient is that of the logits behind a log_softmax: it has
/// exp(log_probs) added in every frame of the sample. It is also NaN where log_probs is -inf.
Tensor ctc_terms(const Tensor& log_probs, const CtcTargets& targets) {
  // libtorch finds each sample's place in concatenated labels without their stride.
  const Tensor labels = targets.labels.contiguous();
  const auto kernel = [&](const Tensor& x) {
    return at::ctc_loss(x, labels, targets.frame_counts, targets.label_counts, targets.blank,
                        kNone);
  };
  if (!is_differentiated(log_probs)) {
    return kernel(log_probs);
  }
  const Tensor values = log_probs.detach();
  const bool uses_every_frame =
      std::ranges::count(targets.frame_counts, values.size(0)) == std::ssize(targets.frame_counts);
  const Tensor surplus =
      uses_every_frame ? values.exp() : at::where(frames_in_use(values, targets), values.exp(), 0);
  const bool is_finite = may_inspect(values) && !has_non_finite(values);
  return kernel(is_finite ? log_probs : log_probs.masked_fill(values.isneginf(), -kInfinity)) -
         zeros_with_slope(log_probs, surplus).sum(IntArrayRef{0, 2});
}

/// libtorch's gradient is exp(paths + loss), which has the rounding error of the loss, and the
/// surplus of positive inputs swamps it. So `log_probs` is in f64, and each frame is shifted
/// towards 0, which changes no gradient.
Tensor ctc_terms_of_any_size(const Tensor& log_probs, const CtcTargets& targets) {
  if (!is_differentiated(log_probs) || log_probs.numel() == 0) {
    return ctc_terms(log_probs, targets);
  }
  // Raised any further, a frame would get a surplus that it did not have.
  constexpr double kExpVanishes = -750;
  const Tensor peaks = log_probs.detach().amax(2, /*keepdim=*/true).nan_to_num_(0, 0, 0);
  const Tensor levels = peaks.clamp(kExpVanishes, 0);
  if (may_inspect(peaks) && magnitudes_within(peaks - levels, 0, 1)) {
    return ctc_terms(log_probs, targets);
  }
  const Tensor shifted = at::where(peaks == levels, log_probs, log_probs - peaks + levels);
  return with_gradient_of(ctc_terms(shifted, targets), ctc_terms(log_probs.detach(), targets));
}

}  // namespace

Tensor mse_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  const auto quick = [&](const Tensor& x, const Tensor& y) {
    return at::mse_loss(x, y, reduction);
  };
  const auto careful = [&](const Tensor& x, const Tensor& y) {
    const Tensor difference = x - y;
    return add_up(difference / divisor(x.numel(), reduction) * difference, reduction);
  };
  return with_retry(quick, careful, pred, target);
}

Tensor smooth_l1_loss(const Tensor& pred, const Tensor& target, int64_t reduction, double beta) {
  // The gradient of a mean counts the elements of x, so it must have the full shape.
  const auto quick = [&](const Tensor& x, const Tensor& y) {
    const auto [full_x, full_y] = at::expand_outplace(x, y);
    return beta == 0 ? at::l1_loss(*full_x, *full_y, reduction)
                     : at::smooth_l1_loss(*full_x, *full_y, reduction, beta);
  };
  const auto slope_at = [beta](const Tensor& x, const Tensor& y) {
    return beta == 0 ? (x - y).sign() : (x - y).clamp(-beta, beta) / beta;
  };
  // Both pieces are slope (difference - slope beta / 2), which is halved here and squares nothing.
  const auto careful = [&](const Tensor& x, const Tensor& y) {
    const Tensor slope = slope_at(x.detach(), y.detach());
    const Tensor halves = with_gradients(
        slope * (x.detach() / 2 - y.detach() / 2 - slope * (beta / 4)), x,
        [=](const Tensor& g, const Tensor& a, const Tensor& b) { return g * slope_at(a, b) / 2; },
        y,
        [=](const Tensor& g, const Tensor& a, const Tensor& b) { return g * slope_at(a, b) / -2; });
    return add_up(halves / divisor(halves.numel(), reduction), reduction) * 2;
  };
  // libtorch squares differences up to beta before it divides by beta.
  const bool squares_fit = beta == 0 || (beta > 0x1p-20 && beta < 0x1p40);
  if (squares_fit || pred.numel() == 0 || target.numel() == 0) {
    return with_retry(quick, careful, pred, target);
  }
  return std::isinf(beta) ? widen_half(quick, pred, target) : in_f64(careful, pred, target);
}

Tensor bce_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  const auto exact = [&](const Tensor& x, const Tensor& y) {
    return reduce(bce_terms_with_exact_slopes(x, y), reduction);
  };
  const auto loss = [&](const Tensor& x, const Tensor& y) {
    if ((is_differentiated(x) || is_differentiated(y)) && needs_exact_bce_slopes(x)) {
      return in_f64(exact, x, y);
    }
    return at::binary_cross_entropy(x, y, /*weight=*/{}, reduction);
  };
  return widen_half(loss, pred, target);
}

Tensor bce_with_logits_loss(const Tensor& pred, const Tensor& target, int64_t reduction) {
  return reduce_with_retry(logit_terms, pred, target, reduction);
}

Tensor kl_div_loss(const Tensor& pred, const Tensor& target, int64_t reduction, bool log_target) {
  const auto terms = [&](const Tensor& x, const Tensor& y) {
    if (may_inspect(x)) {
      // Each term takes a logarithm or an exponential, beside which this look is cheap.
      if (Tensor losses = kl_div_terms(x, y, log_target); !has_non_finite(losses)) {
        return losses;
      }
    }
    return kl_div_terms_of_present_classes(x, y, log_target);
  };
  return reduce_with_retry(terms, pred, target, reduction);
}

Tensor nll_loss(const Tensor& pred, const Tensor& target, int64_t reduction, int64_t ignore_index) {
  if (needs_batch_dim(pred, target, reduction)) {
    return nll_loss(pred.unsqueeze(0), target.unsqueeze(0), reduction, ignore_index);
  }
  // Picking values needs no more precision.
  if (reduction == kNone) {
    return at::nll_loss(pred, target, /*weight=*/{}, kNone, ignore_index);
  }
  const auto quick = [&](const Tensor& x, const Tensor& y) {
    return at::nll_loss(x, y, /*weight=*/{}, reduction, ignore_index);
  };
  const auto careful = [&](const Tensor& x, const Tensor& y) {
    const Tensor losses = at::nll_loss(x, y, /*weight=*/{}, kNone, ignore_index);
    return (losses / divisor(y != ignore_index, reduction)).sum();
  };
  return with_retry(quick, careful, pred, target);
}

Tensor cross_entropy_loss(const Tensor& pred, const Tensor& target, int64_t reduction,
                          int64_t ignore_index, double smoothing) {
  if (needs_batch_dim(pred, target, reduction)) {
    return cross_entropy_loss(pred.unsqueeze(0), target.unsqueeze(0), reduction, ignore_index,
                              smoothing);
  }
  const auto quick = [&](const Tensor& x, const Tensor& y) {
    return at::cross_entropy_loss(x, y, /*weight=*/{}, reduction, ignore_index, smoothing);
  };
  const auto careful = [&](const Tensor& x, const Tensor& y) {
    return add_up(cross_entropy_shares(x, y, reduction, ignore_index, smoothing), reduction);
  };
  // f32 cannot hold each class's part of a smaller smoothing.
  constexpr double kLeastSmoothing = 1e-20;
  const bool is_tiny = smoothing > 0 && smoothing < kLeastSmoothing && pred.numel() > 0;
  if (is_tiny || softmax_sum_drifts(pred, pred.dim() == 1 ? 0 : 1)) {
    return in_f64(careful, pred, target);
  }
  // libtorch's sum over the classes can overflow before the smoothing scales it.
  if (smoothing > 0 && reduction == kNone && works_blind(pred) && pred.numel() > 0) {
    return widen_half(careful, pred, target);
  }
  return with_retry(quick, careful, pred, target);
}

Tensor ctc_loss(const Tensor& log_probs, const CtcTargets& targets, int64_t reduction) {
  const auto loss = [&](const Tensor& x) {
    const Tensor losses = ctc_terms_of_any_size(x, targets);
    if (reduction != kMean) {
      return add_up(losses, reduction);
    }
    const Tensor divisors = at::tensor(targets.label_counts).clamp_min(1) * x.size(1);
    return (losses / divisors.to(x.device())).sum();
  };
  // Each frame rounds the scores of the paths so far.
  constexpr int64_t kMostFramesInF32 = 256;
  if (is_differentiated(log_probs) || log_probs.size(0) > kMostFramesInF32) {
    return in_f64(loss, log_probs);
  }
  const auto suspect = [](const Tensor& result, const Tensor& x) {
    return x.scalar_type() == at::kFloat && has_non_finite(result);
  };
  return recompute_in_f64(loss, suspect, loss, log_probs);
}

}  // namespace assay::ops::workarounds
