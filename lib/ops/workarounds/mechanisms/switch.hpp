#pragma once

#include <atomic>

namespace assay::ops::workarounds {

inline std::atomic<bool> switched_on{true};

/// Every workaround for a wrong result asks this, and makes the plain call when it is false.
inline bool workarounds_enabled() { return switched_on.load(std::memory_order_relaxed); }

}  // namespace assay::ops::workarounds
