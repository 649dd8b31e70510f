#pragma once

#include "harness/case/case.hpp"

namespace assay::harness {

/// Whether the op slides dilated windows over its input, as a convolution or a max pooling does.
bool slides_windows(const Signature& op);

/// The share of the windows that meet only padding, or NaN if the call describes none. Those of a
/// transposed convolution slide over its result, one for each pixel of the input.
double empty_window_share(const Case& test);

}  // namespace assay::harness
