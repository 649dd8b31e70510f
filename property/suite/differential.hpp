#pragma once

#include "harness/session.hpp"

namespace assay::property {

/// Judges generated cases of the session's op against the live reference.
void check_against_reference(harness::Session& session);

}  // namespace assay::property
