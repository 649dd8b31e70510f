#pragma once

#include "harness/case/case.hpp"

// Memory that a call is given twice: see `Operand::same_as` and `Operand::within`.
namespace assay::harness {

/// Makes each repeat equal to the tensor that it names, as that is now. One that names no earlier
/// tensor becomes a tensor of its own, and the result is then false.
bool update_repeats(Case& test);

/// Gives each tensor that lies within another the values of that one where they meet. One that
/// names no earlier destination of its dtype gets its own storage, and the result is then false.
bool update_overlaps(Case& test);

/// Row-major, unless the operand has a layout.
Layout layout_of(const Operand& operand);

}  // namespace assay::harness
