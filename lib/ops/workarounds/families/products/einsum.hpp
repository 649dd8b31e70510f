#pragma once

#include <string>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// A letter for each dim of the operands and of the result.
struct Subscripts {
  std::string a;
  std::string b;
  std::string result;
};

/// `b` may be absent. libtorch's rounds halves between its steps, and has the faults of its matmul.
Tensor einsum(const Tensor& a, const Tensor& b, const Subscripts& letters);

}  // namespace assay::ops::workarounds
