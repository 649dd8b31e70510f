#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "property/draw/draw.hpp"

namespace assay::property {

// How a draw is brought to its aim.

/// An op's main sizes under an aim. Their product stays near `work` if it can. Empty if the axes
/// do not allow what the aim asks for.
std::optional<Shape> aimed_sizes(const Aim& aim, const std::vector<Axis>& axes, std::int64_t work);

/// Makes one tensor of the pair that the aim names, if the call has so many pairs of like tensors.
void repeat_a_tensor(Case& call, const Target& target, const Draw::Notes& notes);

/// Makes a source a view of the destination, if both are square matrices of one size.
void overlap_a_source(Case& call, int which);

/// Freezes the differentiable tensors that `is_kept` does not pick by their number, unless that is
/// all.
void freeze_tensors(Case& call, const std::function<bool(int)>& is_kept);

/// What the call has of its aim, as in `Draft::reached`.
std::string what_is_reached(const Case& call, const Aim& aim, const Draw::Notes& notes);

}  // namespace assay::property
