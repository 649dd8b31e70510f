#pragma once

#include <string>
#include <vector>

#include "harness/run/session.hpp"

namespace assay::property {

/// The checks on generated cases. The halves of `differential`, `differential-forward` and
/// `differential-backward`, are there only if they are asked for by name.
std::vector<harness::Check> property_checks(const std::vector<const harness::Signature*>& ops,
                                            const std::vector<std::string>& asked_for);

}  // namespace assay::property
