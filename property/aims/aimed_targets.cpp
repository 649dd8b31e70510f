#include "property/aims/aimed_targets.hpp"

#include <algorithm>

#include "harness/support/append.hpp"
#include "property/aims/limits.hpp"

namespace assay::property {
namespace {

using Aims = std::vector<Aim>;
using Kind = Aim::Kind;

constexpr Aim kManyElementsAim = {.kind = Kind::all_dims, .size = 65'536};
/// Enough elements for their errors to be judged together.
constexpr Aim kTiles = {.kind = Kind::all_dims, .size = 32};
constexpr std::int64_t kPast256 = 259;
constexpr std::int64_t kPast4096 = 4099;
constexpr std::int64_t kPast15Bits = 32'771;
constexpr std::int64_t kPast16Bits = 65'539;
/// A 3-d convolution has this many.
constexpr int kMostAxes = 7;
constexpr int kPicksPerRound = 2;
/// A convolution has an input, a weight and a bias.
constexpr int kMostLoneGradients = 3;
/// The reference takes as long for such a dim as for a hundred other cases.
constexpr int kPercentWithLongDim = 10;

/// One aim for each `which` below `count`.
Aims each_of(int count, Aim aim) {
  Aims aims;
  for (aim.which = 0; aim.which < count; ++aim.which) {
    aims.push_back(aim);
  }
  return aims;
}

Aims lengths(std::initializer_list<std::int64_t> sizes) {
  Aims aims;
  for (const std::int64_t size : sizes) {
    aims.push_back({.kind = Kind::length, .size = size, .rank = 1});
  }
  return aims;
}

Aims scalar_operands(std::span<const DType> others) {
  Aims aims;
  for (const DType other : others) {
    append(aims, each_of(2, {.kind = Kind::scalar_operand, .other = other}));
  }
  return aims;
}

/// The small ones first, so that a fault is met in a small case.
Aims every_size_and_feature() {
  Aims aims = lengths({7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129});
  for (const Aims& more : {
           scalar_operands(kCommonDTypes),
           each_of(3, {.kind = Kind::empty_dim, .rank = 3}),
           each_of(3, {.kind = Kind::same_tensor, .size = 5}),
           Aims{{.kind = Kind::mutual_broadcast},
                {.kind = Kind::mutual_broadcast, .rank = 4, .which = 1},
                {.kind = Kind::high_rank, .rank = 5, .along_first = true},
                {.kind = Kind::high_rank, .rank = 6},
                {.kind = Kind::equal_dims, .size = 4, .rank = 3},
                {.kind = Kind::equal_dims, .size = 5},
                {.kind = Kind::equal_dims, .size = 16},
                {.kind = Kind::equal_dims, .size = 64}},
           each_of(kMostAxes, {.kind = Kind::one_dim, .size = kPast256}),
           Aims{{.kind = Kind::mutual_broadcast, .size = 128},
                {.kind = Kind::row_broadcast, .size = 128},
                {.kind = Kind::all_dims, .size = 8},
                {.kind = Kind::all_dims, .size = 16, .rank = 3},
                kTiles,
                {.kind = Kind::all_dims, .size = 64, .along_first = true},
                {.kind = Kind::all_dims, .size = 128},
                {.kind = Kind::length, .size = kPast4096, .rank = 1}},
           each_of(kMostAxes - 1, {.kind = Kind::two_dims, .size = 128}),
           each_of(kMostAxes, {.kind = Kind::one_dim, .size = kPast4096}),
           each_of(3, {.kind = Kind::one_dim, .size = kPast4096, .rank = 3, .along_first = true}),
           Aims{kManyElementsAim},
       }) {
    append(aims, more);
  }
  return aims;
}

/// The one that gets every aim.
DType main_dtype(const Signature& op) {
  for (const DType dtype : {DType::f32, DType::i64}) {
    if (op.supports(dtype)) {
      return dtype;
    }
  }
  return op.dtypes.front();
}

/// Kernels share their indexing between dtypes, but not their vector widths or their sums.
Aims sizes_for(const Signature& op, DType dtype) {
  if (dtype == main_dtype(op)) {
    Aims aims = every_size_and_feature();
    append(aims,
           each_of(op.differentiable() ? kMostLoneGradients : 0, {.kind = Kind::one_gradient}));
    aims.push_back({.kind = Kind::long_list, .rank = 1});
    append(aims, each_of(kMostAxes, {.kind = Kind::one_dim, .size = kPast16Bits}));
    return aims;
  }
  if (!is_common(dtype)) {
    return {{.kind = Kind::length, .size = 129, .rank = 1, .plain = false},
            {.kind = Kind::one_dim, .size = kPast4096, .which = 1, .plain = false}};
  }
  Aims aims = is_half(dtype) ? lengths({17, 31, 64, 65}) : lengths({9, 15, 16, 17});
  append(aims, scalar_operands(std::array{DType::f32, DType::f64, DType::i64}));
  if (dtype == DType::f64) {
    // A subject that has two dtypes may well have two of each kernel.
    append(aims, lengths({8, 32, 33, 65}));
    append(aims, {{.kind = Kind::empty_dim, .rank = 3},
                  {.kind = Kind::same_tensor, .size = 5},
                  {.kind = Kind::mutual_broadcast},
                  {.kind = Kind::high_rank, .rank = 6},
                  {.kind = Kind::equal_dims, .size = 16}});
  }
  aims.push_back(kTiles);
  if (is_float(dtype)) {
    append(aims, each_of(3, {.kind = Kind::one_dim, .size = kPast4096}));
  }
  aims.push_back(kManyElementsAim);
  for (Aim& aim : aims) {
    // The others leave room for the rarer forms of an op.
    aim.plain = dtype == DType::f64 || aim.kind == Kind::scalar_operand;
  }
  return aims;
}

Aims thresholds(const Signature& op, int operands) {
  if (op.has(Trait::limits)) {
    return each_of(operands, {.kind = Kind::limits, .size = kMostLimits, .rank = 1});
  }
  return each_of(op.has(Trait::exponential) ? kExpLimits : 0, {.kind = Kind::exp_limit});
}

/// A backward case is judged forward too.
Target target_for(const Signature& op, DType dtype, const Aim& aim) {
  const bool backward = last_direction(op, dtype) != Direction::forward &&
                        (aim.kind != Kind::scalar_operand || is_float(aim.other));
  return {&op, dtype, backward ? Direction::backward : Direction::forward, Regime::ordinary, aim};
}

}  // namespace

std::vector<Target> stored_targets(const Signature& op) {
  if (op.kind != harness::Kind::op) {
    return {};
  }
  std::vector<Target> targets;
  for (const DType dtype : op.dtypes) {
    // The sweep has every value of a half type.
    for (const Aim& aim : dtype == DType::f32 || dtype == DType::f64 ? thresholds(op, 1) : Aims()) {
      targets.push_back({&op, dtype, Direction::forward, Regime::ordinary, aim});
    }
    for (const Aim& aim : sizes_for(op, dtype)) {
      targets.push_back(target_for(op, dtype, aim));
      // Autograd refuses to overwrite a tensor that it has saved.
      if (aim.kind == Kind::same_tensor && std::ranges::any_of(op.params, &Param::modified)) {
        targets.back().direction = Direction::forward;
      }
    }
    if (dtype == DType::f32) {
      targets.push_back(
          target_for(op, dtype, {.kind = Kind::all_dims, .size = 16, .plain = false}));
      targets.back().regime = Regime::layout;
    }
  }
  return targets;
}

std::vector<Target> fresh_targets(const Signature& op, Rng rng) {
  if (op.kind != harness::Kind::op) {
    return {};
  }
  const auto tensors = std::ranges::count_if(op.params, &Param::holds_tensors);
  std::vector<Target> targets;
  for (const DType dtype : op.dtypes) {
    if (has_gradients(dtype)) {
      for (const Aim& aim : thresholds(op, tensors > 1 ? 2 : 1)) {
        targets.push_back(target_for(op, dtype, aim));
      }
      if (dtype != DType::f64) {
        targets.push_back(target_for(op, dtype, {.kind = Kind::all_dims, .size = 16}));
      }
    }
  }
  const Aims all = every_size_and_feature();
  for (int pick = 0; pick < kPicksPerRound; ++pick) {
    Aim aim = rng.among(all);
    aim.plain = false;
    const DType dtype = rng.among(op.dtypes);
    // The reference has no fast products in its type for f64.
    if (dtype == DType::f64 && aim.kind == Kind::all_dims) {
      aim.size = std::min(aim.size, kTiles.size);
    }
    Target& target = targets.emplace_back(target_for(op, dtype, aim));
    target.direction = rng.percent(50) ? target.direction : Direction::forward;
    target.regime =
        rng.percent(35) && aim.kind != Kind::same_tensor ? Regime::layout : target.regime;
  }
  if (rng.percent(kPercentWithLongDim)) {
    const Aim aim =
        rng.among(each_of(3, {.kind = Kind::one_dim, .size = kPast15Bits, .plain = false}));
    targets.push_back(target_for(op, rng.among(op.dtypes), aim));
  }
  if (op.params.front().modified && !op.params.front().is_list() && !op.has(Trait::optimizer) &&
      tensors > 1) {
    for (const Aim& aim : each_of(kOverlaps, {.kind = Kind::overlap, .size = rng.among({3, 17})})) {
      targets.push_back({&op, rng.among({DType::f32, DType::f64, DType::bf16}), Direction::forward,
                         Regime::ordinary, aim});
    }
  }
  // Kernels keep a path for whole rows of 16 or more, named by an index that is expanded.
  for (Aim aim :
       each_of(op.has(Trait::indexed) ? 2 : 0, {.kind = Kind::shared_indices, .size = 16})) {
    for (const bool along_first : {true, false}) {
      aim.along_first = along_first;
      aim.rank = along_first ? 2 : 3;
      targets.push_back(target_for(op, rng.among({DType::f32, DType::f64, DType::bf16}), aim));
    }
  }
  if (op.has(Trait::judged_whole)) {
    for (const Aim& aim : each_of(3, {.kind = Kind::one_dim, .size = kPast4096})) {
      targets.push_back(target_for(op, DType::f32, aim));
    }
    targets.push_back(target_for(op, DType::f32, kManyElementsAim));
    targets.push_back(target_for(op, rng.among(op.dtypes),
                                 {.kind = Kind::length, .size = kPast16Bits, .rank = 1}));
  }
  std::erase_if(targets, [&](const Target& target) { return !op.supports(target.dtype); });
  return targets;
}

}  // namespace assay::property
