#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <string>

#include "harness/tensor/dtype.hpp"

namespace assay::property {

inline constexpr std::int64_t kLongList = 200;
inline constexpr int kOverlaps = 4;

/// A size or a feature that a case is made to have, because chance would seldom get there.
struct Aim {
  enum class Kind : std::uint8_t {
    none,
    /// The last axis, and one that is summed over, have exactly `size`.
    length,
    /// Every axis is past `size`, or as far as 2^16 elements allow. All are odd and different.
    all_dims,
    /// Every axis has `size`.
    equal_dims,
    /// The axis `which` has `size`, and the others are small.
    one_dim,
    /// The axes `which` and `which + 1` are past `size`, and the others are small.
    two_dims,
    high_rank,
    /// Each operand is broadcast along an axis that the other has.
    mutual_broadcast,
    /// The operands other than `which` are one row, as a bias is.
    row_broadcast,
    /// The axis `which` is empty, and 1 in the other operands.
    empty_dim,
    /// The operand `which` has dims. The others are 0-d, and one side has the dtype `other`.
    scalar_operand,
    /// The pair `which` of like tensors is one tensor.
    same_tensor,
    /// The operand `which` holds the values at which the dtype or the op changes its ways.
    limits,
    /// All values are just inside exp's overflow, just past it or past its underflow, by `which`.
    exp_limit,
    /// Index tensors are expanded from their first dim (`which` 0), or have rows that overlap (1).
    shared_indices,
    /// A source is a view of the destination's memory, in the way that `which` names.
    overlap,
    /// Only the differentiable tensor `which` requires a gradient.
    one_gradient,
    /// A list holds `kLongList` tensors, with empty ones among them.
    long_list,
  };

  Kind kind = Kind::none;
  std::int64_t size = 0;
  /// Where the op leaves it open.
  int rank = 2;
  int which = 0;
  /// An op with a `dim` runs along the first axis instead of the last.
  bool along_first = false;
  harness::DType other = harness::DType::f32;
  /// Each of the generator's choices goes the likelier way. That is the form that a subject which
  /// takes only some forms of an op is surest to take.
  bool plain = true;
};

inline std::string_view name_of(Aim::Kind kind) {
  constexpr std::array<std::string_view, 18> kNames = {
      "none",           "length",       "all_dims",         "equal_dims",    "one_dim",
      "two_dims",       "high_rank",    "mutual_broadcast", "row_broadcast", "empty_dim",
      "scalar_operand", "same_tensor",  "limits",           "exp_limit",     "shared_indices",
      "overlap",        "one_gradient", "long_list"};
  return kNames.at(static_cast<std::size_t>(kind));
}

/// Tells one aim from another.
inline std::string label_of(const Aim& aim) {
  return fmt::format("{} {} {} {} {} {} {}", name_of(aim.kind), aim.size, aim.rank, aim.which,
                     aim.along_first, name_of(aim.other), aim.plain);
}

}  // namespace assay::property
