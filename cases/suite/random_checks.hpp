#pragma once

#include "harness/run/session.hpp"

namespace assay::cases {

/// Checks the session's random op for seeded repeatability and for its distribution.
void check_random_op(harness::Session& session);

}  // namespace assay::cases
