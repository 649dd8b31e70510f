#pragma once

/// Turns the C ABI's error conventions into exceptions.

#include <assay/library.hpp>
#include <assay/types.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace assay::inline ASSAY_API_MODE::detail {

/// A function, because compilers warn when a linked symbol is compared with null in place.
template <class Pointer>
bool is_present(Pointer function) {
  return function != nullptr;
}

/// The library's function `Member`, whose name is `name`.
template <auto Member>
auto require(const char* name) {
  const auto function = lookup<Member>();
  if (!is_present(function)) {
    throw Error(std::string("unsupported: the library has no function ") + name);
  }
  return function;
}

/// Releases a message or an array. Without `free_string` it leaks, which beats losing the result.
struct FreeString {
  void operator()(void* memory) const {
    if (const auto free_string = lookup<&Api::free_string>(); is_present(free_string)) {
      free_string(static_cast<char*>(memory));
    }
  }
};

inline void throw_if_message(char* message) {
  if (message != nullptr) {
    const std::unique_ptr<char, FreeString> owner(message);
    throw Error(message);
  }
}

inline void throw_if_last_error() {
  const auto last_error = lookup<&Api::last_error>();
  if (const char* message = is_present(last_error) ? last_error() : nullptr) {
    throw Error(message);
  }
}

/// Calls a function that returns an error message.
template <auto Member, class... Args>
void call(const char* name, Args... args) {
  throw_if_message(require<Member>(name)(args...));
}

template <class Result>
bool is_failure(Result result) {
  if constexpr (std::is_pointer_v<Result>) {
    return result == nullptr;
  } else {
    return result == -1;
  }
}

/// Calls a function that returns its result and reports failure through `last_error`.
template <auto Member, class... Args>
auto call_direct(const char* name, Args... args) {
  const auto function = require<Member>(name);
  if constexpr (std::is_void_v<decltype(function(args...))>) {
    function(args...);
    throw_if_last_error();
  } else {
    const auto result = function(args...);
    if (is_failure(result)) {
      throw_if_last_error();
      throw Error(std::string("[") + name + "] failed without a message");
    }
    return result;
  }
}

/// The length of a list, as the C function's `int`.
inline int int_length(const char* function, const char* list, std::size_t size) {
  if (!std::in_range<int>(size)) {
    throw Error(std::string("[") + function + "] expected fewer than 2^31 items in " + list +
                " but received " + std::to_string(size));
  }
  return static_cast<int>(size);
}

/// Checks a list that the C function takes as a bare pointer.
inline void expect_length(const char* function, const char* list, std::size_t size,
                          std::size_t expected) {
  if (size != expected) {
    throw Error(std::string("[") + function + "] expected " + std::to_string(expected) +
                " items in " + list + " but received " + std::to_string(size));
  }
}

}  // namespace assay::inline ASSAY_API_MODE::detail
