#pragma once

// libtorch checks these calls itself, but its messages have its own names for the arguments.

#include <exception>

#include "ops/types.hpp"

namespace assay::ops {

/// Returns `call()`. Only if that fails does `explain()` run, which may refuse in better words.
template <class Call, class Explain>
Tensor explaining_failure(const Call& call, const Explain& explain) {
  try {
    return call();
  } catch (const std::exception&) {
    explain();
    throw;
  }
}

}  // namespace assay::ops
