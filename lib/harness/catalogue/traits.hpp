#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace assay::harness {

/// What a declaration can say of an op. The reference's catalogue/traits.py explains each.
enum class Trait : std::uint8_t {
  extreme,
  offset,
  scalar,
  long_,
  long_backward,
  huge,
  promotes,
  several_outputs,
  exponential,
  limits,
  judged_whole,
  indexed,
  once,
  crops,
  pointwise,
  saturates,
  curve,
  casts,
  view,
  view_if_dense,
  may_alias,
  reads_storage,
  optimizer,
  sums_to_one,
  gradient_sums_to_one,
  recurrent,
  products,
  batch,
  twin,
  adjoint,
  fuses,
  unrolls,
  derivative_where,
};

/// In the order of Trait.
// clang-format off
inline constexpr auto kTraitNames = std::to_array<std::string_view>(
    {"extreme", "offset", "scalar", "long", "long_backward", "huge", "promotes", "several_outputs",
     "exponential", "limits", "judged_whole", "indexed", "once", "crops", "pointwise", "saturates",
     "curve", "casts", "view", "view_if_dense", "may_alias", "reads_storage", "optimizer",
     "sums_to_one",
     "gradient_sums_to_one", "recurrent", "products", "batch", "twin", "adjoint", "fuses",
     "unrolls", "derivative_where"});
// clang-format on

}  // namespace assay::harness
