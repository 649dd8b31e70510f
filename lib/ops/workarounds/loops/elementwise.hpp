#pragma once

// Each function fills `out` from as many elements of each input. `g` is the upstream gradient.

#include <cstdint>
#include <span>

namespace assay::ops::loops {

using Output = std::span<float>;

/// The ramp is scaled to 1 before it meets the input.
void hardswish(Output out, const float* x);

/// g exp(x).
void expm1_gradient(Output out, const float* g, const float* x);

/// The gradients of atan2(y, x), from squares in f64. Both are 0 at the origin.
void atan2_gradient_of_y(Output out, const float* g, const float* y, const float* x);
void atan2_gradient_of_x(Output out, const float* g, const float* y, const float* x);

/// Binary cross-entropy, in a form that is symmetric in the logit's sign.
void logit_loss(Output out, const float* logit, const float* target);
void logit_loss_gradient(Output out, const float* g, const float* logit, const float* target);

/// 1 or 0, decided in f64.
void isclose(double rtol, double atol, Output out, const float* a, const float* b);

/// How a quotient is made whole: as in `fmod`, or as in `remainder`.
enum class Quotient : uint8_t { truncated, floored };

/// The exact remainder, rounded once. It is NaN where a quotient in f64 cannot give it: from 2^24
/// on, too near a whole number, or for a divisor that is no normal f32.
void remainder(Quotient kind, Output out, const float* a, const float* b);
void remainder_by(Quotient kind, double b, Output out, const float* a);
void remainder_gradient_of_b(Quotient kind, Output out, const float* g, const float* a,
                             const float* b);

}  // namespace assay::ops::loops
