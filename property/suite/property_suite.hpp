#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/run/session.hpp"

namespace assay::property {

/// The checks on generated cases. The halves of `differential`, `differential-forward` and
/// `differential-backward`, are there only if they are asked for by name.
std::vector<harness::Check> property_checks(const std::vector<const harness::Signature*>& ops,
                                            const std::vector<std::string>& asked_for);

/// Judges generated cases of the session's op against the live reference. With `only`, all cases
/// are of that direction.
void check_against_reference(harness::Session& session, std::optional<harness::Direction> only);

}  // namespace assay::property
