#pragma once

#include "harness/case/case.hpp"

namespace assay::property::laws {

/// A valid call of a random op, made from its signature alone.
harness::Case plain_call(const harness::Signature& op, harness::DType dtype);

}  // namespace assay::property::laws
