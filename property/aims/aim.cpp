#include "property/aims/aim.hpp"

#include <fmt/format.h>

#include <array>

namespace assay::property {

std::string_view name_of(Aim::Kind kind) {
  constexpr std::array<std::string_view, 15> kNames = {
      "none",           "length",      "all_dims",         "equal_dims",    "one_dim",
      "two_dims",       "high_rank",   "mutual_broadcast", "row_broadcast", "empty_dim",
      "scalar_operand", "same_tensor", "limits",           "exp_limit",     "shared_indices"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string label_of(const Aim& aim) {
  return fmt::format("{} {} {} {} {} {} {}", name_of(aim.kind), aim.size, aim.rank, aim.which,
                     aim.along_first, name_of(aim.other), aim.plain);
}

}  // namespace assay::property
