#pragma once

#include <vector>

#include "harness/run/session.hpp"

namespace assay::property::laws {

/// A check for each law that applies to the op, and its sweep if it has one.
std::vector<harness::Check> checks_of(const harness::Signature& op);

}  // namespace assay::property::laws
