#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace assay::harness {

/// Something keeps the suite from running: bad input, a missing file, a worker that won't start.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace assay::harness
