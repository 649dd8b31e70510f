#pragma once

#include <c10/util/StringUtil.h>

#include <cstdint>
#include <ostream>
#include <stdexcept>

namespace assay::ops {

/// A valid call that this build or device cannot serve.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An argument's name in a message: `weight`, or `params[2]` for an entry of a list.
struct Name {
  Name(const char* text, int64_t entry = -1) : text(text), entry(entry) {}

  const char* text;
  int64_t entry;
};

inline std::ostream& operator<<(std::ostream& stream, const Name& name) {
  stream << name.text;
  return name.entry < 0 ? stream : stream << '[' << name.entry << ']';
}

/// Refuses the call with the parts joined. The error guard adds the function's name.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  throw std::invalid_argument(c10::str(parts...));
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    refuse(parts...);
  }
}

}  // namespace assay::ops
