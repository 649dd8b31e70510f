#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace assay::harness {

/// How much a failure matters, the least first.
enum class Severity : std::uint8_t {
  /// Only at NaN, infinities, subnormals or near the end of the dtype's range.
  edge,
  /// Outside the bound on values that ordinary programs hold, but by a few bits.
  inexact,
  /// Far outside the bound on such values, in any layout or size.
  wrong,
  /// A crash, a hang, damaged memory or a changed input.
  crash,
};

inline constexpr std::array<std::string_view, 4> kSeverityNames = {"edge", "inexact", "wrong",
                                                                   "crash"};

constexpr std::string_view name_of(Severity severity) {
  return kSeverityNames.at(static_cast<std::size_t>(severity));
}

}  // namespace assay::harness
