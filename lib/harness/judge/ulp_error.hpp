#pragma once

#include <optional>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/case/regime.hpp"

// A measurement for the reports. No verdict depends on it.
namespace assay::harness {

/// An element's error in units in the last place of `want`. Where terms cancel, that place says
/// nothing of a kernel, so the unit is never less than a fixed share of the bound. Infinite if
/// `got` is not finite. Empty if `want` is not an ordinary number of the floating dtype.
std::optional<double> error_in_ulp(DType dtype, double got, double want, double bound);

/// Whether a case of these regimes has ordinary values, in whatever layout and size.
bool has_ordinary_values(const Case& test, const std::vector<Regime>& regimes);

}  // namespace assay::harness
