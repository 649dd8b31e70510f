#pragma once

#include <string>

#include "property/draw/draw.hpp"

namespace assay::property {

/// Makes one tensor of the pair that the aim names, if the call has so many pairs of like tensors.
void repeat_a_tensor(harness::Case& call, const Target& target, const Draw::Notes& notes);

/// What the call has of its aim, as in `Draft::reached`.
std::string what_is_reached(const harness::Case& call, const Aim& aim, const Draw::Notes& notes);

}  // namespace assay::property
