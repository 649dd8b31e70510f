#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/process/reference.hpp"

namespace assay::property {

/// What a case brings to an op's goldens: "reduction 2", "bias absent", "nan".
std::set<std::string> traits_of(const harness::Case& test);

/// A few small generated cases for each dtype of the op, chosen to have every trait between them.
std::vector<harness::Case> golden_inputs(const harness::Signature& op,
                                         harness::Reference& reference);

}  // namespace assay::property
