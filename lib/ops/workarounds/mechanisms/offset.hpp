#pragma once

// Variances and norm layers do not depend on a shift of their input, but libtorch's kernels lose
// the digits that an offset takes up. The CPU looks at the statistics. A device cannot, so there
// the offset is always taken off first.

#include "ops/types.hpp"

namespace assay::ops::workarounds {

struct Shifted {
  Tensor values;
  /// One for each lane, with its dims kept and without a gradient. Absent if nothing was done.
  Tensor offset;
};

/// On a device, moves each lane over `dims` that lies within a factor of 2 up to zero, which is
/// exact. Any other lane is at least half as wide as its mean is large. No dims stands for all.
Shifted without_offset_on_device(const Tensor& t, IntArrayRef dims);

/// Scales each huge row down to where its squares, and the cube of their root, stay in range. For
/// an op that then does not depend on a row's scale. The CPU spares moderate tensors the copy.
Tensor without_huge_rows(const Tensor& t);

}  // namespace assay::ops::workarounds
