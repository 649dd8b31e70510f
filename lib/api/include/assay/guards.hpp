#pragma once

/// Scoped changes to this thread's modes. Guards cannot move, so they end in reverse order.

#include <assay/detail/call.hpp>

namespace assay::inline ASSAY_API_MODE {

/// Switches gradient recording off until the end of the scope.
class NoGrad {
 public:
  [[nodiscard]] NoGrad()
      : release_(detail::require<&Api::no_grad_guard_delete>("no_grad_guard_delete")),
        guard_(detail::call_direct<&Api::no_grad_guard_new>("no_grad_guard_new")) {}
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad() { release_(guard_); }

 private:
  decltype(Api::no_grad_guard_delete) release_;
  AssayNoGradGuard guard_;
};

/// Runs eligible ops on one type of device in `dtype` until the end of the scope.
class Autocast {
 public:
  [[nodiscard]] Autocast(DeviceType device_type, DType dtype)
      : release_(detail::require<&Api::autocast_guard_delete>("autocast_guard_delete")),
        guard_(detail::call_direct<&Api::autocast_guard_new>(
            "autocast_guard_new", static_cast<int>(device_type), static_cast<int>(dtype))) {}
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast() { release_(guard_); }

 private:
  decltype(Api::autocast_guard_delete) release_;
  AssayAutocastGuard guard_;
};

}  // namespace assay::inline ASSAY_API_MODE
