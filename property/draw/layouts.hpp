#pragma once

#include "property/draw/draw.hpp"

namespace assay::property {

/// Gives the operand a layout other than the plain one.
void lay_out(Operand& operand, const LayoutRecipe& recipe);

/// Lays out one, some or all of the draft's tensors, its upstream gradient among them.
void scatter_layouts(Draft& draft, const Draw::Notes& notes, Rng rng);

/// Lays the call's index tensors out as `Aim::Kind::shared_indices` says.
void share_indices(Case& call, int which, const Draw::Notes& notes, Rng rng);

}  // namespace assay::property
