#pragma once

#include <vector>

#include "harness/process/reference.hpp"
#include "harness/support/field.hpp"

namespace assay::property {

/// The inputs of an op's sampled goldens, as in a case file: one for each stored aim that fits the
/// op. Large tensors are seeded fills. `aim` names the aim, and `whole` asks for the whole answer.
std::vector<harness::Json> sampled_inputs(const harness::Signature& op,
                                          harness::Reference& reference);

}  // namespace assay::property
