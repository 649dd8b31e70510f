#include <algorithm>
#include <limits>
#include <numeric>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// The items that indices choose from cost nothing for each index.
constexpr std::int64_t kAnyWork = std::int64_t{1} << 40;

DType index_dtype(Draw& draw) { return draw.percent(25) ? DType::i32 : DType::i64; }

/// A tensor that is indexed along one dim, and the shape of what the indices pick from it.
struct Indexing {
  Shape whole;
  Shape picked;
  std::int64_t dim = 0;
  std::size_t axis = 0;

  [[nodiscard]] std::int64_t choices() const { return whole.empty() ? 1 : whole[axis]; }
};

/// `reduced` says when the picked elements are summed.
Indexing indexing(Draw& draw, Reduced reduced) {
  const std::size_t rank = draw.rank(0, 4);
  if (rank == 0) {
    return {.dim = draw.dim(0)};
  }
  const std::int64_t axis = draw.axis(static_cast<std::int64_t>(rank));
  draw.allow_work(kAnyWork);
  std::vector<Axis> axes(rank);
  axes[axis] = {.max = 7, .reduced = reduced};
  axes.insert(axes.begin(), {.min = 1, .max = 6, .apart = true});
  const Shape sizes = draw.shape_of(axes);
  const Shape picked(sizes.begin() + 1, sizes.end());
  Shape whole = picked;
  // Where picks are not summed, those that meet leave the result open.
  const bool needs_room = draw.aimed() && reduced == Reduced::never;
  whole[axis] = std::max(sizes.front(), needs_room ? picked[axis] : 0);
  return {whole, picked, draw.either_end(axis, std::ssize(whole)), static_cast<std::size_t>(axis)};
}

/// For ops whose index is a vector that names whole slices.
Arguments slices(Draw& draw, const Indexing& at) {
  const std::int64_t count = at.picked.empty() ? 1 : at.picked[at.axis];
  const Shape shape = count == 1 && draw.percent(30) ? Shape{} : Shape{count};
  const DType dtype = index_dtype(draw);
  return {{"t", draw.tensor(at.whole)},
          {"dim", at.dim},
          {"index", draw.indices(shape, at.choices(), dtype)}};
}

Arguments index_select(Draw& draw) { return slices(draw, indexing(draw, Reduced::in_backward)); }

Arguments index_add(Draw& draw) {
  const Indexing at = indexing(draw, Reduced::always);
  Arguments args = slices(draw, at);
  args["src"] = draw.tensor(at.picked);
  return args;
}

/// `shape`, with some sizes raised `chance` percent of the time.
Shape roomy(Draw& draw, Shape shape, int chance) {
  if (draw.percent(chance)) {
    for (std::int64_t& size : shape) {
      size += draw.integer(0, 1);
    }
  }
  return shape;
}

/// Whole rows, named by a vector that is expanded to their width: the idiom of graph networks,
/// for which kernels keep a path of their own.
Arguments expanded_rows(Draw& draw) {
  const std::int64_t count = draw.integer(1, 7);
  const auto width = draw.one_of<std::int64_t>({4, 15, 16, 17, 32, 33, 67});
  const Shape row = draw.percent(25) ? Shape{draw.integer(1, 3), width} : Shape{width};
  const Shape whole_row = roomy(draw, row, 80);
  const Shape whole = joined({draw.integer(1, 6)}, whole_row);
  const DType dtype = index_dtype(draw);
  Operand index = draw.indices(joined({count}, row), whole.front(), dtype);
  index.layout = {joined({1}, Shape(row.size(), 0))};
  unify_overlaps(index, *index.layout);
  draw.keep_row_major("index");
  if (draw.percent(70)) {
    draw.keep_row_major("t");
    draw.keep_row_major("src");
  }
  return {{"t", draw.tensor(whole)}, {"dim", std::int64_t{0}}, {"index", index}};
}

/// Makes the indices along the dim differ, as far as there are enough to choose from.
void spread_out(Draw& draw, const Indexing& at, Operand& index) {
  const Integers order = draw.permutation(at.choices());
  for (std::int64_t position = 0; position < index.size(); ++position) {
    const Shape place = unravel(position, index.shape);
    const std::int64_t turn = std::reduce(place.begin(), place.end());
    index.set_integer(position, order[turn % at.choices()]);
  }
}

/// For ops whose index has the rank of `t` and names single elements.
Arguments elements(Draw& draw, Reduced reduced) {
  if (draw.in(Regime::layout) && !draw.in(Regime::long_) && !draw.aimed() && draw.percent(30)) {
    return expanded_rows(draw);
  }
  const Indexing at = indexing(draw, reduced);
  const DType dtype = index_dtype(draw);
  Operand index = draw.indices(at.picked, at.choices(), dtype);
  if (reduced == Reduced::never && draw.percent(65)) {
    spread_out(draw, at, index);
    if (draw.aimed() && !draw.aims_at(Aim::Kind::shared_indices)) {
      draw.keep_values("index");
    }
  }
  return {{"t", draw.tensor(roomy(draw, at.whole, 50))}, {"dim", at.dim}, {"index", index}};
}

Arguments gather(Draw& draw) { return elements(draw, Reduced::in_backward); }

Generator scattering(Reduced reduced) {
  return [=](Draw& draw) {
    Arguments args = elements(draw, reduced);
    args["src"] = draw.tensor(roomy(draw, std::get<Operand>(args["index"]).shape, 25));
    return args;
  };
}

Arguments scatter_value(Draw& draw) {
  Arguments args = elements(draw, Reduced::never);
  args["value"] = fill_value(draw);
  return args;
}

Arguments scatter_reduce(Draw& draw) {
  constexpr std::int64_t kProduct = 1;
  Arguments args = elements(draw, Reduced::always);
  const std::int64_t reduction = draw.integer(0, 4);
  const Shape& shape = std::get<Operand>(args["index"]).shape;
  const bool multiplies_many =
      reduction == kProduct && element_count(shape) > 64 && is_float(draw.dtype());
  Operand src = draw.tensor(shape, multiplies_many ? between(0.98, 1.02) : reals());
  // An element that takes no part may still equal the result.
  const auto& t = std::get<Operand>(args["t"]);
  if (draw.in(Regime::special) && draw.percent(30)) {
    for (std::int64_t index = 0; index < src.size() && t.size() > 0; ++index) {
      src.copy_element(index, t, index % t.size());
    }
  }
  args["src"] = std::move(src);
  args["reduction"] = reduction;
  return with_scalars(draw, std::move(args));
}

/// `t`, `dims` and `indices`, and the shape of what they pick.
std::pair<Arguments, Shape> subscripted(Draw& draw, Reduced reduced) {
  const std::size_t rank = draw.rank(1, 4);
  const std::int64_t first = draw.axis(static_cast<std::int64_t>(rank));
  draw.allow_work(kAnyWork);
  std::vector<Axis> axes(rank);
  axes[first] = {.max = 7, .reduced = reduced};
  axes.insert(axes.begin(), {.min = 1, .max = 6, .apart = true});
  const Shape sizes = draw.shape_of(axes);
  Shape whole(sizes.begin() + 1, sizes.end());
  const Shape picks = draw.percent(25) ? Shape{2, (whole[first] + 1) / 2} : Shape{whole[first]};
  whole[first] =
      std::max(sizes.front(), draw.aimed() && reduced == Reduced::never ? whole[first] : 0);
  Integers dims;
  Operands indices;
  Shape picked;
  const DType dtype = index_dtype(draw);
  for (std::int64_t dim = 0; dim < std::ssize(whole); ++dim) {
    if (dim != first && (whole[dim] == 0 || !draw.percent(30))) {
      picked.push_back(whole[dim]);
      continue;
    }
    const Shape shape = dim == first || draw.flag() ? picks : Shape{1};
    Operand& index = indices.emplace_back(draw.indices(shape, whole[dim], dtype));
    for (std::int64_t at = draw.percent(30) ? 0 : index.size(); at < index.size(); at += 2) {
      index.set_integer(at, index.integer(at) - whole[dim]);
    }
    dims.push_back(dim);
  }
  const bool are_neighbours = dims.back() - dims.front() < std::ssize(dims);
  picked.insert(picked.begin() + (are_neighbours ? dims.front() : 0), picks.begin(), picks.end());
  for (std::int64_t& dim : dims) {
    dim = draw.either_end(dim, std::ssize(whole));
  }
  return {{{"t", draw.tensor(whole)}, {"dims", dims}, {"indices", indices}}, picked};
}

Arguments index_tensors(Draw& draw) { return subscripted(draw, Reduced::in_backward).first; }

Arguments index_put(Draw& draw) {
  const bool accumulate = draw.flag() || draw.in(Regime::long_);
  auto [args, picked] = subscripted(draw, accumulate ? Reduced::always : Reduced::never);
  args["values"] = draw.tensor(draw.partner(picked));
  args["accumulate"] = std::int64_t{accumulate ? 1 : 0};
  return args;
}

/// Sizes that a broadcast argument's gradient sums over.
constexpr Axis kBroadcast = {.reduced = Reduced::in_backward};

Arguments select_scatter(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1, .each = kBroadcast}, {.min = 1});
  Shape part = shape;
  part.erase(part.begin() + static_cast<std::ptrdiff_t>(axis));
  const DType dtype = draw.mixed_dtype();
  return {{"input", draw.tensor(shape)},
          {"src", draw.tensor(draw.partner(part), {}, dtype)},
          {"dim", dim},
          {"index", draw.integer(-shape[axis], shape[axis] - 1)}};
}

Arguments narrow_scatter(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1, .each = kBroadcast}, {});
  const std::int64_t size = shape[axis];
  const std::int64_t length = size > 0 && draw.percent(92) ? draw.integer(1, size) : 0;
  const std::int64_t start = draw.integer(0, size - length);
  // `dim` also counts in src, which can lack leading dims only if it counts from the end.
  const std::int64_t least_rank = dim < 0 ? -dim : std::ssize(shape);
  Shape part = draw.partner(shape);
  part = joined(Shape(std::max<std::int64_t>(least_rank - std::ssize(part), 0), 1), part);
  part[part.size() - (shape.size() - axis)] = length;
  const DType dtype = draw.mixed_dtype();
  return {{"input", draw.tensor(shape)},
          {"src", draw.tensor(part, {}, dtype)},
          {"dim", dim},
          {"start", start < size ? draw.either_end(start, size) : start}};
}

Arguments slice_scatter(Draw& draw) {
  auto [shape, dim, axis] =
      draw.shape_and_dim({.min = 1}, {.max = 9, .reduced = Reduced::in_backward});
  auto [args, length] = slice_bounds(draw, shape[axis]);
  args.insert({{"input", draw.tensor(shape)}, {"dim", dim}});
  shape[axis] = length;
  args["src"] = draw.tensor(shape);
  return args;
}

/// Any values, about half of them zero.
Operand half_zeros(Draw& draw, const Shape& shape, DType dtype) {
  Operand values = draw.tensor(shape, {}, dtype);
  thin_out(draw, values);
  return values;
}

Operand condition(Draw& draw, const Shape& shape) {
  const DType dtype =
      draw.flag()
          ? draw.one_of({DType::f32, DType::f16, DType::bf16, DType::f64, DType::i32, DType::i64})
          : draw.dtype();
  return half_zeros(draw, shape, dtype);
}

Arguments masked_fill(Draw& draw) {
  const auto shapes = broadcast_shapes(draw, draw.shape({.each = kBroadcast}), 2);
  return {{"t", draw.tensor(shapes[0])},
          {"mask", condition(draw, shapes[1])},
          {"value", fill_value(draw)}};
}

Arguments masked_scatter(Draw& draw) {
  const Shape shape = draw.shape({.each = kBroadcast});
  const auto shapes = broadcast_shapes(draw, shape, 2);
  const Shape src = draw.flag() ? shape : Shape{element_count(shape) + draw.integer(0, 2)};
  return {{"t", draw.tensor(shapes[0])},
          {"mask", condition(draw, shapes[1])},
          {"src", draw.tensor(src)}};
}

Arguments where(Draw& draw) {
  const auto shapes = broadcast_shapes(draw, draw.shape({.each = kBroadcast}), 3);
  const DType dtype = draw.mixed_dtype();
  return {{"x", draw.tensor(shapes[0])},
          {"y", draw.tensor(shapes[1], {}, dtype)},
          {"condition", condition(draw, shapes[2])}};
}

Arguments nonzero(Draw& draw) { return {{"t", half_zeros(draw, draw.shape(), draw.dtype())}}; }

/// The starts of bags over `count` indices. Some bags are empty.
Operand bag_starts(Draw& draw, std::int64_t count, DType dtype) {
  Reals starts = {0};
  for (std::int64_t more = draw.size(0, 3); more > 0; --more) {
    starts.push_back(static_cast<double>(draw.integer(0, count)));
  }
  std::ranges::sort(starts);
  return tensor_of(dtype, {draw.percent(3) ? 0 : std::ssize(starts)}, starts);
}

Arguments embedding_bag(Draw& draw) {
  draw.allow_work(kAnyWork);
  const auto [rows, count, width] = draw.sizes(
      {{.min = 1, .max = 6}, {.max = 12, .reduced = Reduced::always, .apart = true}, {}});
  const DType dtype = index_dtype(draw);
  const DType offset_dtype = draw.percent(15) ? index_dtype(draw) : dtype;
  draw.keep_values("offsets");
  Operand weight = draw.tensor({rows, width});
  // Sums pass special values on by themselves. A maximum compares, and has to mind NaN.
  constexpr std::int64_t kMax = 2;
  const bool special = draw.in(Regime::special);
  const std::int64_t mode = special && draw.flag() ? kMax : draw.integer(0, kMax);
  if (special && weight.size() > 0 && draw.percent(40)) {
    weight.set(draw.integer(0, weight.size() - 1), std::numeric_limits<double>::quiet_NaN());
  }
  return {{"weight", weight},
          {"indices", draw.indices({count}, rows, dtype)},
          {"offsets", bag_starts(draw, count, offset_dtype)},
          {"mode", mode}};
}

Arguments embedding(Draw& draw) {
  draw.allow_work(kAnyWork);
  std::vector<Axis> axes = {{.min = 1, .max = 6, .apart = true}, {}};
  // An aim at sizes is about the result, whose last dim is the width.
  const bool counts_width = draw.aimed() && !draw.aims_at(Aim::Kind::high_rank);
  axes.resize(counts_width ? 1 + draw.rank(1, 4) : 2 + draw.rank(0, 3),
              {.reduced = Reduced::in_backward});
  const Shape sizes = draw.shape_of(axes);
  const std::int64_t rows = sizes[0];
  const DType dtype = index_dtype(draw);
  return {{"weight", draw.tensor({rows, sizes[1]})},
          {"indices", draw.indices(Shape(sizes.begin() + 2, sizes.end()), rows, dtype)},
          {"padding_idx", draw.flag() ? draw.integer(0, rows - 1) : -1},
          {"scale_grad_by_freq", draw.integer(0, 1)},
          {"sparse", std::int64_t{0}}};
}

}  // namespace

Generators index_generators() {
  return {{"index_select", index_select},
          {"gather", gather},
          {"index_add", index_add},
          {"scatter", scattering(Reduced::never)},
          {"scatter_add", scattering(Reduced::always)},
          {"scatter_value", scatter_value},
          {"scatter_reduce", scatter_reduce},
          {"index_tensors", index_tensors},
          {"index_put", index_put},
          {"slice_scatter", slice_scatter},
          {"masked_scatter", masked_scatter},
          {"select_scatter", select_scatter},
          {"narrow_scatter", narrow_scatter},
          {"masked_fill", masked_fill},
          {"where", where},
          {"nonzero", nonzero},
          {"embedding_bag", embedding_bag},
          {"embedding", embedding}};
}

}  // namespace assay::property
