#pragma once

#include <vector>

#include "harness/run/session.hpp"

namespace assay::property::laws {

/// A check for each law that applies to the op, and its sweep if it has one.
std::vector<harness::Check> checks_of(const harness::Signature& op);

/// Whether the op is an elementwise function of one tensor.
bool can_be_swept(const harness::Signature& op);

/// Judges the op on every f16 and bf16 input and on f32 inputs of every exponent, and measures
/// its worst error.
void sweep(harness::Session& session);

}  // namespace assay::property::laws
