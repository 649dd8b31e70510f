#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

using Computation = c10::function_ref<Tensor()>;

/// `plain()` with its gradient, but elements that are not finite are those of `careful()`, which
/// is slower and avoids an overflow or an infinity times zero. The CPU calls it only if there is
/// such an element. A device always does, since a look would be a wait.
Tensor recompute_non_finite(Computation plain, Computation careful);

}  // namespace assay::ops::workarounds
