#pragma once

#include <optional>

#include "ops/types.hpp"

namespace assay::ops {

/// An optional argument in libtorch's form.
inline std::optional<Tensor> if_defined(const Tensor& t) {
  return t.defined() ? std::optional(t) : std::nullopt;
}

}  // namespace assay::ops
