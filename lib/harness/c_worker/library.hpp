#pragma once

#include <assay/api.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

namespace assay::harness {

/// The subject's error message. One that starts with `unsupported:` is no failure.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;

  [[nodiscard]] bool unsupported() const {
    return std::string_view(what()).starts_with("unsupported:");
  }
};

/// One argument or the return value of a C function.
using Slot = std::variant<std::int64_t, double, const void*>;

/// A library with the C ABI, loaded into this process for good.
class Library {
 public:
  /// `symbols` and `left_out` are those of SubjectOptions.
  Library(const std::string& path, const std::string& prefix,
          const std::map<std::string, std::string>& symbols = {},
          const std::map<std::string, std::string>& left_out = {});
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  /// Functions that the library lacks are null here.
  [[nodiscard]] const Api& api() const { return api_; }
  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }
  [[nodiscard]] const std::string& symbol_of(std::string_view name) const {
    return entries_.at(name).symbol_name;
  }

  /// Throws an `unsupported:` Refusal if the library lacks the function.
  void require(std::string_view name) const;

  /// Calls a function by name, with one slot for each of its C parameters.
  [[nodiscard]] Slot invoke(std::string_view name, std::span<const Slot> arguments) const;

  /// Calls a function that returns an error message, and throws that as a Refusal.
  template <class Function, class... Args>
  void call(Function Api::* function, Args... args) const {
    raise(get(function)(args...));
  }

  /// Throws an `unsupported:` Refusal if the library lacks the function.
  template <class Function>
  [[nodiscard]] Function get(Function Api::* function) const {
    if (api_.*function == nullptr) {
      refuse_missing(&(api_.*function));
    }
    return api_.*function;
  }

  /// Releases the message and throws it, unless it is null.
  void raise(const char* message) const;

 private:
  struct Entry {
    const void* member;
    std::string symbol_name;
    void* symbol;
    /// What callers are told if `symbol` is null.
    std::string absence;
    Slot (*invoke)(void* symbol, std::span<const Slot> arguments);
  };

  [[noreturn]] void refuse_missing(const void* member) const;

  Api api_;
  std::unordered_map<std::string_view, Entry> entries_;
  std::vector<std::string> missing_;
};

/// Some libraries refuse a null pointer even with a length of zero.
template <class T>
T* never_null(T* pointer) {
  static std::remove_const_t<T> placeholder{};
  return pointer == nullptr ? &placeholder : pointer;
}

/// Releases a handle with one of the library's functions.
template <class Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, void (*)(Pointer)>;

}  // namespace assay::harness
