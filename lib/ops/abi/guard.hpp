#pragma once

#include <type_traits>

namespace assay::ops {

/// The exception in flight as a short message, to release with `release_message`.
char* describe_current_exception(const char* function) noexcept;

void release_message(char* message) noexcept;

/// The error guard of every entry point: null, or the message of what `body` threw.
template <class Body>
char* guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return describe_current_exception(function);
  }
}

/// Makes `message`, which is null after a success, this thread's last error, and releases it.
void record_outcome(char* message) noexcept;

const char* recorded_error() noexcept;

/// What a function that returns its result directly gives when it fails.
template <class Result>
constexpr Result failure_value() {
  if constexpr (std::is_pointer_v<Result>) {
    return nullptr;
  } else {
    return -1;
  }
}

}  // namespace assay::ops
