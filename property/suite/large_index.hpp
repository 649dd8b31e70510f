#pragma once

#include <string_view>

#include "harness/run/session.hpp"

// Calls on tensors of over 2^31 elements, where a kernel's 32-bit index wraps around.
namespace assay::property {

inline constexpr std::string_view kLargeIndexCheck = "large-index";

/// Whether some calls of the op work on each row of their first dim alone.
bool can_be_copied(const harness::Signature& op);

/// Has the subject repeat a small case, and judges the rows that it picks: see `Copies`.
void check_large_indices(harness::Session& session);

}  // namespace assay::property
