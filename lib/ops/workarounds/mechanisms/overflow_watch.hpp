#pragma once

#include <cfenv>

#include "ops/types.hpp"

namespace assay::ops::workarounds {

/// Spares a look at a result. The processor raises a status flag whenever arithmetic makes an
/// infinity or a NaN of its own, so without one, any in the result came in with the inputs.
/// Only this thread's flags can be read, so with several threads nothing is ruled out.
/// Flags that the caller had raised are restored.
class OverflowWatch {
 public:
  OverflowWatch();
  OverflowWatch(const OverflowWatch&) = delete;
  OverflowWatch& operator=(const OverflowWatch&) = delete;
  ~OverflowWatch();

  /// Whether a CPU kernel since the construction may have made an infinity or a NaN.
  bool may_have_overflowed() const;

  /// Whether that is so, and `result` can be looked at and holds one.
  bool overflowed_into(const Tensor& result) const;

 private:
  bool sees_all_;
  int raised_before_;
  std::fexcept_t state_before_{};
};

}  // namespace assay::ops::workarounds
