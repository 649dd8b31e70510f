#pragma once

#include <vector>

#include "harness/session.hpp"

namespace assay::property {

/// The checks on generated cases.
std::vector<harness::Check> property_checks(const std::vector<const harness::Signature*>& ops);

}  // namespace assay::property
