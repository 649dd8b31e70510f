#pragma once

#include <optional>
#include <vector>

#include "property/draw/draw.hpp"

namespace assay::property {

/// An op's main sizes under an aim. Their product stays near `work` if it can. Empty if the axes
/// do not allow what the aim asks for.
std::optional<Shape> aimed_sizes(const Aim& aim, const std::vector<Axis>& axes, std::int64_t work);

}  // namespace assay::property
