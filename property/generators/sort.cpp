#include <algorithm>
#include <cmath>
#include <numeric>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// Long enough for the kernels that libtorch keeps for long rows, and no more: sorting is costly.
constexpr Axis kSorted = {.cap = 33'000, .reduced = Reduced::always};

Arguments sorting(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({}, kSorted);
  return with_scalars(draw, {{"t", draw.tensor(shape)}, {"dim", dim}});
}

Arguments topk(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({}, kSorted);
  const std::int64_t length = shape.empty() ? 1 : shape[axis];
  // A few out of many are selected by another algorithm.
  const std::int64_t most = draw.percent(35) ? std::min<std::int64_t>(length, 3) : length;
  const std::int64_t least = shape.empty() || (length > 0 && draw.percent(90)) ? 1 : 0;
  const std::int64_t k = draw.integer(least, most);
  // An open order leaves most gradients open too.
  const std::int64_t sorted = draw.percent(draw.backward() ? 90 : 60) ? 1 : 0;
  return with_scalars(draw,
                      {{"t", draw.tensor(shape)}, {"k", k}, {"dim", dim}, {"sorted", sorted}});
}

/// Overwrites about half of `t` with elements of `source`, each from the same row if it has rows.
void copy_some(Draw& draw, Operand& t, const Operand& source) {
  if (t.size() == 0 || source.size() == 0) {
    return;
  }
  const std::int64_t length = source.shape.back();
  const std::int64_t per_row = t.size() / (source.size() / length);
  const Operand picks = draw.indices(t.shape, 2 * length);
  for (std::int64_t index = 0; index < t.size(); ++index) {
    if (picks.integer(index) >= length) {
      continue;
    }
    const std::int64_t from = (index / per_row * length) + picks.integer(index);
    if (t.dtype == source.dtype) {
      t.copy_element(index, source, from);
    } else if (is_float(t.dtype) || std::abs(source.real(from)) < 0x1p31) {
      t.set(index, source.real(from));
    }
  }
}

Arguments unique(Draw& draw) {
  Operand t = draw.tensor(draw.shape({.each = kSorted}));
  if (draw.percent(70)) {
    const std::int64_t repeated = draw.size(1, 4);
    copy_some(draw, t, draw.tensor({repeated}));
  }
  return with_scalars(draw, {{"t", t}});
}

/// NaN goes last.
Operand with_sorted_rows(const Operand& t) {
  const auto precedes = [&](std::int64_t left, std::int64_t right) {
    if (!is_float(t.dtype)) {
      return t.integer(left) < t.integer(right);
    }
    return std::isnan(t.real(right)) ? !std::isnan(t.real(left)) : t.real(left) < t.real(right);
  };
  Integers order(t.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto row = order.begin(); row != order.end(); row += t.shape.back()) {
    std::stable_sort(row, row + t.shape.back(), precedes);
  }
  Operand sorted = t;
  for (std::int64_t index = 0; index < t.size(); ++index) {
    sorted.copy_element(index, t, order[index]);
  }
  return sorted;
}

Arguments searchsorted(Draw& draw) {
  const bool shared_sequence = draw.flag();
  std::vector<Axis> axes(draw.rank(1, 4));
  axes.push_back({.max = 9, .cap = kSorted.cap, .reduced = Reduced::always, .apart = true});
  Shape shape = draw.shape_of(axes);
  const std::int64_t length = shape.back();
  shape.pop_back();
  const Shape rows = shared_sequence ? Shape() : Shape(shape.begin(), shape.end() - 1);
  if (shared_sequence && draw.percent(15)) {
    shape.clear();
  }
  const Operand sequence = with_sorted_rows(draw.tensor(joined(rows, {length})));
  const DType dtype = draw.mixed_dtype();
  Operand values = draw.tensor(shape, {}, dtype);
  // The side matters only for a value that is in the sequence.
  copy_some(draw, values, sequence);
  draw.keep_values("sorted_seq");
  return {{"sorted_seq", sequence}, {"values", values}};
}

}  // namespace

Generators sort_generators() {
  return {{"sorting", sorting}, {"topk", topk}, {"unique", unique}, {"searchsorted", searchsorted}};
}

}  // namespace assay::property
