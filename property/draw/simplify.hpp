#pragma once

#include "property/draw/generate.hpp"

namespace assay::property {

/// Drops the calls, threads and layouts that a failure does not need and makes its values easy to
/// read, asking `still_fails` at most `tries` times. Shapes stay as they are.
Draft simplify(Draft draft, const StillFails& still_fails, int tries);

}  // namespace assay::property
