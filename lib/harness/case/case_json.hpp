#pragma once

#include "harness/case/case.hpp"
#include "harness/tensor/array_json.hpp"

namespace assay::harness {

/// The op or random op that the text names.
const Signature& op_from_json(const Field& field);

/// Reads a case and checks it against its op's signature. Keys of other readers are ignored.
Case case_from_json(const Field& field);
Json case_to_json(const Case& test, Encoding encoding);

}  // namespace assay::harness
