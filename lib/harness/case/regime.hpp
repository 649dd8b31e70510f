#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/case/case.hpp"

namespace assay::harness {

/// What makes a case hard.
enum class Regime : std::uint8_t {
  ordinary,
  layout,
  threshold,
  special,
  extreme,
  long_,
  offset,
  scalar,
};

inline constexpr std::array kAllRegimes = {Regime::ordinary, Regime::layout,  Regime::threshold,
                                           Regime::special,  Regime::extreme, Regime::long_,
                                           Regime::offset,   Regime::scalar};

std::string_view name_of(Regime regime);
std::optional<Regime> regime_named(std::string_view name);

/// The regimes that a case is in, from the case alone: `ordinary` if it is in no other.
std::vector<Regime> regimes_of(const Case& test);

}  // namespace assay::harness
