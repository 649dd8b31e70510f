#pragma once

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Whether `euclidean_distances` takes these: f32 on the CPU, with one batch shape.
bool suit_euclidean_loops(const Tensor& x, const Tensor& y);

/// `cdist` for p = 2, from differences. libtorch's kernel for that is not vectorised.
Tensor euclidean_distances(const Tensor& x, const Tensor& y);

}  // namespace assay::ops::workarounds
