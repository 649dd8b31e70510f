#pragma once

#include "harness/case/case.hpp"

// One tensor that a call is given twice: see `Operand::same_as`.
namespace assay::harness {

/// Makes each repeat equal to the tensor that it names, as that is now. One that names no earlier
/// tensor becomes a tensor of its own, and the result is then false.
bool update_repeats(Case& test);

}  // namespace assay::harness
