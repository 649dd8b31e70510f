#pragma once

#include <optional>

#include "harness/run/session.hpp"

namespace assay::property {

/// Judges generated cases of the session's op against the live reference. With `only`, all cases
/// are of that direction.
void check_against_reference(harness::Session& session, std::optional<harness::Direction> only);

}  // namespace assay::property
