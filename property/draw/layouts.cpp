#include "property/draw/layouts.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace assay::property {
namespace {

Integers natural_order(const Shape& shape) {
  Integers order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Strides that pack `extents` with the dims of `order` from outermost to innermost.
Shape packed_strides(const Shape& extents, const Integers& order) {
  Shape strides(extents.size());
  std::int64_t stride = 1;
  for (const std::int64_t dim : std::views::reverse(order)) {
    strides[dim] = stride;
    stride *= std::max<std::int64_t>(extents[dim], 1);
  }
  return strides;
}

Layout channels_last(const Shape& shape) {
  Integers order = natural_order(shape);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return {packed_strides(shape, order)};
}

Layout permuted(const Shape& shape, Rng& rng) {
  Integers order = rng.permutation(std::ssize(shape));
  if (std::ranges::is_sorted(order) || rng.percent(40)) {
    order = natural_order(shape);
    std::swap(order[order.size() - 1], order[order.size() - 2]);
  }
  return {packed_strides(shape, order)};
}

Layout stepped(const Shape& shape, Rng& rng) {
  const std::int64_t last = std::ssize(shape) - 1;
  const std::int64_t dim = rng.percent(60) ? last : rng.between(0, last);
  const std::int64_t step = rng.between(2, 3);
  Shape extents = shape;
  extents[dim] *= step;
  Shape strides = row_major_strides(extents);
  strides[dim] *= step;
  return {strides};
}

Layout padded_rows(const Shape& shape, Rng& rng) {
  Shape extents = shape;
  extents.back() += rng.between(1, 3);
  return {row_major_strides(extents)};
}

Layout expanded(const Shape& shape, Rng& rng) {
  // Mostly one dim holds the values, as when a vector is expanded to match a tensor.
  const bool from_vector = shape.size() > 1 && rng.percent(75);
  const std::int64_t kept = rng.percent(65) ? 0 : rng.between(0, std::ssize(shape) - 1);
  Shape extents = shape;
  for (std::int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    if (from_vector ? dim != kept : rng.percent(75)) {
      extents[dim] = 0;
    }
  }
  Shape strides = row_major_strides(extents);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    strides[dim] = extents[dim] == 0 ? 0 : strides[dim];
  }
  return {strides};
}

/// Each row starts within the one before it, as the windows over a sequence do.
Layout sliding(const Shape& shape, Rng& rng) {
  Shape strides(shape.size());
  for (std::int64_t& stride : strides) {
    stride = rng.among({1, 1, 1, 2});
  }
  return {strides};
}

Layout draw_layout(const Shape& shape, const LayoutRecipe& recipe, Rng& rng) {
  const std::size_t rank = shape.size();
  if (rank > 1 && recipe.expanded && rng.percent(25)) {
    return sliding(shape, rng);
  }
  if (rank > 0 && recipe.expanded) {
    return expanded(shape, rng);
  }
  if ((rank == 4 || rank == 5) && rng.percent(70)) {
    return channels_last(shape);
  }
  if (rank >= 2 && rng.percent(60)) {
    return rng.percent(75) ? permuted(shape, rng) : padded_rows(shape, rng);
  }
  if (rank >= 1 && rng.percent(70)) {
    return stepped(shape, rng);
  }
  return {row_major_strides(shape)};
}

/// A tensor that may be given a layout; a null operand stands for the upstream gradient.
struct Slot {
  Operand* operand;
  bool may_expand;
};

void collect_slots(const Signature& op, Arguments& args, const Draw::Notes& notes,
                   std::vector<Slot>& slots) {
  for (auto& [name, value] : args) {
    const Param* param = op.find_param(name);
    if (param == nullptr || param->type == Type::bytes || notes.keep_row_major.contains(name)) {
      continue;
    }
    const bool may_expand =
        !param->modified && !param->grad_modified && !notes.keep_values.contains(name);
    if (auto* operand = std::get_if<Operand>(&value)) {
      slots.push_back({operand, may_expand});
    } else if (auto* list = std::get_if<Operands>(&value)) {
      for (Operand& entry : *list) {
        slots.push_back({&entry, may_expand});
      }
    }
  }
}

}  // namespace

void lay_out(Operand& operand, const LayoutRecipe& recipe) {
  Rng rng(recipe.seed);
  Layout layout = draw_layout(operand.shape, recipe, rng);
  if (layout.strides == row_major_strides(operand.shape) || rng.percent(15)) {
    layout.offset = rng.among({1, 1, 2, 3, 5, 8});
  }
  // Such a stride means nothing, but kernels read it to choose their paths.
  if (rng.percent(25)) {
    for (std::size_t dim = 0; dim < layout.strides.size(); ++dim) {
      layout.strides[dim] = operand.shape[dim] == 1 ? 0 : layout.strides[dim];
    }
  }
  if (recipe.expanded) {
    unify_overlaps(operand, layout);
  }
  operand.layout = std::move(layout);
}

void share_indices(Case& call, int which, const Draw::Notes& notes, Rng rng) {
  for (const auto& [name, param, operand] : operands_of(call)) {
    if (is_float(operand->dtype) || operand->rank() == 0 || notes.keep_values.contains(name)) {
      continue;
    }
    Layout layout{Shape(operand->rank(), 0)};
    if (operand->rank() > 1) {
      layout.strides.front() = 1;
      layout = which == 0 ? layout : sliding(operand->shape, rng);
    }
    unify_overlaps(*operand, layout);
    operand->layout = std::move(layout);
  }
}

void scatter_layouts(Draft& draft, const Draw::Notes& notes, Rng rng) {
  const Signature& op = draft.call.signature();
  std::vector<Slot> slots;
  if (draft.pattern) {
    slots.push_back({nullptr, true});
  }
  collect_slots(op, draft.call.args, notes, slots);
  for (Arguments& later : draft.call.then) {
    collect_slots(op, later, notes, slots);
  }
  if (slots.empty()) {
    return;
  }
  // Kernels pick a path from one tensor and assume it of the others, or need all to agree.
  const int others_percent = rng.among({0, 0, 50, 50, 100});
  const bool alike = others_percent == 100 && rng.percent(70);
  const std::uint64_t common_seed = rng.next();
  const std::int64_t chosen = rng.between(0, std::ssize(slots) - 1);
  for (std::int64_t index = 0; index < std::ssize(slots); ++index) {
    Rng own = rng.fork(index);
    if (index != chosen && !own.percent(others_percent)) {
      continue;
    }
    const auto [operand, may_expand] = slots[index];
    // Expanding is the usual way to give an index tensor its shape.
    const bool is_index = operand != nullptr && !is_float(operand->dtype);
    const LayoutRecipe recipe{alike ? common_seed : own.next(),
                              may_expand && own.percent(is_index ? 65 : 15)};
    if (operand != nullptr) {
      lay_out(*operand, recipe);
    } else {
      draft.upstream_layout = recipe;
    }
  }
}

}  // namespace assay::property
