#pragma once

#include <vector>

#include "property/draw/generate.hpp"
#include "property/draw/rng.hpp"

// Which aims the default check has for an op. Not every aim fits every op: see `Draft::reached`.
namespace assay::property {

/// Those that the goldens hold, so that every run has them and the reference is not waited for.
std::vector<Target> stored_targets(const Signature& op);

/// Those that a round draws afresh: some always, and a few others that `rng` picks.
std::vector<Target> fresh_targets(const Signature& op, Rng rng);

}  // namespace assay::property
