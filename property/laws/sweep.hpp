#pragma once

#include "harness/run/session.hpp"

namespace assay::property::laws {

/// Whether the op is an elementwise function of one tensor.
bool can_be_swept(const harness::Signature& op);

/// Judges the op on every f16 and bf16 input and on f32 inputs of every exponent, and measures
/// its worst error.
void sweep(harness::Session& session);

}  // namespace assay::property::laws
