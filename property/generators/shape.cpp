#include <algorithm>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

enum class PadMode : std::uint8_t { constant, reflect, replicate, circular };

/// A size that the gradient sums over.
constexpr Axis kCopies = {.max = 4, .reduced = Reduced::in_backward};

/// Merges and splits dims, and adds some of size 1.
Shape regrouped(Draw& draw, const Shape& shape) {
  Shape sizes;
  for (const std::int64_t size : shape) {
    if (!sizes.empty() && draw.flag()) {
      sizes.back() *= size;
    } else if (size % 2 == 0 && draw.flag()) {
      sizes.insert(sizes.end(), {2, size / 2});
    } else if (size != 1 || draw.flag()) {
      sizes.push_back(size);
    }
  }
  if (draw.percent(20)) {
    sizes.push_back(1);
  }
  if (draw.flag()) {
    std::ranges::reverse(sizes);
  }
  return sizes;
}

Arguments reshape(Draw& draw) {
  const Operand t = draw.tensor(draw.shape());
  Shape shape = regrouped(draw, t.shape);
  if (t.size() > 0 && !shape.empty() && draw.percent(40)) {
    shape[draw.integer(0, std::ssize(shape) - 1)] = -1;
  }
  return {{"t", t}, {"shape", shape}};
}

Arguments flatten(Draw& draw) {
  const Operand t = draw.tensor(draw.shape());
  const std::int64_t dims = std::max<std::int64_t>(t.rank(), 1);
  const std::int64_t first = draw.integer(0, std::max<std::int64_t>(dims - 2, 0));
  const std::int64_t last = draw.integer(first, dims - 1);
  return {{"t", t},
          {"start_dim", draw.either_end(first, dims)},
          {"end_dim", draw.either_end(last, dims)}};
}

/// One tensor and two of its dims, which are mostly distinct.
Generator two_dims(const char* first, const char* second) {
  return [=](Draw& draw) -> Arguments {
    const Operand t = draw.tensor(draw.shape());
    const std::int64_t dims = std::max<std::int64_t>(t.rank(), 1);
    const Integers order = draw.permutation(dims);
    const std::int64_t other = draw.percent(90) ? order.back() : order.front();
    return {{"t", t},
            {first, draw.either_end(order.front(), dims)},
            {second, draw.either_end(other, dims)}};
  };
}

Arguments permute(Draw& draw) {
  const Operand t = draw.tensor(draw.shape());
  return {{"t", t}, {"dims", some_dims(draw, t.rank(), t.rank())}};
}

Arguments flip(Draw& draw) {
  const Operand t = draw.tensor(draw.shape());
  Integers dims = some_dims(draw, t.rank(), t.rank());
  dims.resize(t.rank() > 0 && draw.percent(92) ? draw.integer(1, t.rank()) : 0);
  return {{"t", t}, {"dims", dims}};
}

Arguments select(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {.min = 1});
  const std::int64_t index = draw.integer(-shape[axis], shape[axis] - 1);
  return {{"t", draw.tensor(shape)}, {"dim", dim}, {"index", index}};
}

Arguments narrow(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {});
  const std::int64_t size = shape[axis];
  const std::int64_t length = size > 0 && draw.percent(92) ? draw.integer(1, size) : 0;
  const std::int64_t start = draw.integer(0, size - length);
  return {{"t", draw.tensor(shape)},
          {"dim", dim},
          {"start", start < size ? draw.either_end(start, size) : start},
          {"length", length}};
}

Arguments slice(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {.max = 9});
  Arguments args = slice_bounds(draw, shape[axis]).arguments;
  args.insert({{"t", draw.tensor(shape)}, {"dim", dim}});
  return args;
}

Arguments squeeze_dims(Draw& draw) {
  Shape shape = draw.shape({.max = 4});
  for (std::int64_t more = draw.integer(0, 2); more > 0; --more) {
    shape.insert(shape.begin() + draw.integer(0, std::ssize(shape)), 1);
  }
  const std::int64_t rank = std::ssize(shape);
  const Integers dims = some_dims(draw, rank, draw.flag() ? rank : draw.integer(0, rank));
  return {{"t", draw.tensor(shape)}, {"dims", dims}};
}

Arguments squeeze(Draw& draw) {
  const Axis along = draw.percent(65) ? Axis{.min = 1, .max = 1, .cap = 1} : Axis{};
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = draw.aimed() ? 3 : 0}, along);
  return {{"t", draw.tensor(shape)}, {"dim", dim}};
}

Arguments unsqueeze(Draw& draw) {
  const Shape shape = draw.shape({.max = 4});
  return {{"t", draw.tensor(shape)}, {"dim", draw.dim(shape.size() + 1)}};
}

Arguments expand(Draw& draw) {
  Shape shape = draw.shape({.each = kCopies});
  Shape own = draw.partner(draw.partner(shape));
  if (draw.aimed() && own == shape && own.size() > 1) {
    own[draw.integer(0, std::ssize(own) - 1)] = 1;
  }
  for (std::size_t back = 1; back <= own.size(); ++back) {
    std::int64_t& size = shape[shape.size() - back];
    size = size == own[own.size() - back] && draw.percent(30) ? -1 : size;
  }
  return {{"t", draw.tensor(own)}, {"shape", shape}};
}

/// The number of a diagonal of such a matrix, or now and then one past its corners.
std::int64_t diagonal_number(Draw& draw, std::int64_t rows, std::int64_t columns) {
  if (draw.percent(12)) {
    return draw.flag() ? draw.far_integer() : draw.one_of({columns, -rows});
  }
  return draw.integer(-std::max<std::int64_t>(rows - 1, 0), std::max<std::int64_t>(columns - 1, 0));
}

Arguments diagonal(Draw& draw) {
  const Operand t = draw.tensor(draw.shape({.min = 2}));
  const Integers order = draw.permutation(t.rank());
  return {{"t", t},
          {"offset", diagonal_number(draw, t.shape[order[0]], t.shape[order[1]])},
          {"dim1", draw.either_end(order[0], t.rank())},
          {"dim2", draw.either_end(order[1], t.rank())}};
}

Arguments triangle(Draw& draw) {
  const Shape shape = draw.shape({.min = 2});
  return {{"t", draw.tensor(shape)},
          {"diagonal", diagonal_number(draw, shape[shape.size() - 2], shape.back())}};
}

/// One tensor and a count of copies for each dim. With `may_be_short`, for the last ones only.
Generator repeating(const char* name, bool may_be_short) {
  return [=](Draw& draw) -> Arguments {
    const auto rank = static_cast<std::int64_t>(draw.rank(0, 4));
    const std::int64_t fewest = may_be_short && rank > 1 ? 1 : rank;
    const std::int64_t entries = draw.integer(fewest, rank + 1);
    std::vector<Axis> axes(rank);
    axes.resize(rank + entries, {.max = 3,
                                 .cap = draw.in(Regime::long_) ? Axis().cap : 3,
                                 .reduced = Reduced::in_backward});
    const Shape sizes = draw.shape_of(axes);
    return {{"t", draw.tensor(Shape(sizes.begin(), sizes.begin() + rank))},
            {name, Integers(sizes.begin() + rank, sizes.end())}};
  };
}

Arguments roll(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {});
  const std::int64_t shift =
      draw.percent(10) ? draw.far_integer() : draw.integer(-2 * shape[axis], 2 * shape[axis]);
  return {{"t", draw.tensor(shape)}, {"shift", shift}, {"dim", dim}};
}

/// Tensors that differ in length along one dim, and that dim.
std::pair<Operands, std::int64_t> joinable(Draw& draw, std::int64_t count) {
  auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {});
  Operands parts = {draw.tensor(shape)};
  const std::int64_t longest = shape[axis] + 1;
  while (std::ssize(parts) < count) {
    if (!draw.aims_at(Aim::Kind::same_tensor)) {
      shape[axis] =
          draw.percent(90) ? draw.integer(draw.aims_at(Aim::Kind::long_list) ? 0 : 1, longest) : 0;
    }
    const DType dtype = draw.mixed_dtype();
    // An empty vector joins tensors of any shape.
    parts.push_back(draw.tensor(draw.percent(4) ? Shape{0} : shape, {}, dtype));
  }
  return {parts, dim};
}

Arguments cat2(Draw& draw) {
  const auto [parts, dim] = joinable(draw, 2);
  return {{"a", parts[0]}, {"b", parts[1]}, {"dim", dim}};
}

Arguments cat(Draw& draw) {
  const auto [parts, dim] = joinable(draw, draw.list_length(1, 4));
  return {{"tensors", parts}, {"dim", dim}};
}

Arguments stack(Draw& draw) {
  const Shape shape = draw.shape({.max = 4});
  Operands parts = {draw.tensor(shape)};
  for (std::int64_t more = draw.list_length(1, 4) - 1; more > 0; --more) {
    const DType dtype = draw.mixed_dtype();
    parts.push_back(draw.tensor(shape, {}, dtype));
  }
  return {{"tensors", parts}, {"dim", draw.dim(shape.size() + 1)}};
}

Arguments chunk(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {.max = 9});
  return {{"t", draw.tensor(shape)}, {"chunks", draw.integer(1, 6)}, {"dim", dim}};
}

Arguments split(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {.max = 9});
  const std::int64_t size = draw.percent(5) ? std::abs(draw.far_integer() | 1)
                                            : draw.integer((shape[axis] / 12) + 1, shape[axis] + 1);
  return {{"t", draw.tensor(shape)}, {"split_size", size}, {"dim", dim}};
}

Arguments split_with_sizes(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim({.min = 1}, {.max = 9});
  Integers sizes = {shape[axis]};
  for (std::int64_t more = draw.integer(0, 3); more > 0; --more) {
    const std::int64_t rest = draw.integer(0, sizes.back());
    sizes.back() -= rest;
    sizes.push_back(rest);
  }
  return {{"t", draw.tensor(shape)}, {"sizes", sizes}, {"dim", dim}};
}

Arguments unbind(Draw& draw) {
  const auto [shape, dim, axis] =
      draw.shape_and_dim({.min = 1}, {.min = 1, .cap = 33, .aimed_cap = kCostlyAxis});
  return {{"t", draw.tensor(shape)}, {"dim", dim}};
}

/// What goes before and after a dim of this size. Negative amounts crop.
Integers padding_pair(Draw& draw, std::int64_t size, PadMode mode) {
  const std::int64_t spare = mode == PadMode::constant ? size : size - 1;
  const std::int64_t crop_before = draw.percent(15) ? draw.integer(0, spare) : 0;
  const std::int64_t crop_after = draw.percent(15) ? draw.integer(0, spare - crop_before) : 0;
  std::int64_t widest = draw.tiny() ? 2 : 4;
  if (mode == PadMode::reflect || mode == PadMode::circular) {
    widest = std::min(widest, mode == PadMode::reflect ? spare : size - crop_before - crop_after);
  }
  return {crop_before > 0 ? -crop_before : draw.size(0, widest),
          crop_after > 0 ? -crop_after : draw.size(0, widest)};
}

Arguments padded(Draw& draw, const Shape& shape, std::int64_t pairs, PadMode mode) {
  Integers padding;
  for (std::int64_t pair = 1; pair <= pairs; ++pair) {
    padding = joined(padding, padding_pair(draw, shape[shape.size() - pair], mode));
  }
  return {{"t", draw.tensor(shape)}, {"padding", padding}, {"value", fill_value(draw)}};
}

Arguments pad(Draw& draw) {
  const Shape shape = draw.shape();
  const std::int64_t most = std::min<std::int64_t>(std::ssize(shape), draw.tiny() ? 2 : 4);
  const std::int64_t pairs = most > 0 && draw.percent(95) ? draw.integer(1, most) : 0;
  return padded(draw, shape, pairs, PadMode::constant);
}

Arguments pad_from_edges(Draw& draw, PadMode mode) {
  const std::int64_t pairs = draw.integer(1, 3);
  std::vector<Axis> axes(pairs + 1, {.min = 1});
  if (draw.flag()) {
    axes.insert(axes.begin(), {.max = 3, .batch = true});
  }
  return padded(draw, draw.shape_of(axes), pairs, mode);
}

/// The gradient of an edge sums over all its replicas.
Arguments pad_with_many_replicas(Draw& draw) {
  const auto [channels, width, replicas] = draw.sizes({{.min = 1}, {.min = 1}, kCopies});
  const Integers padding = draw.flag() ? Integers{replicas, 1} : Integers{0, replicas};
  return {{"t", draw.tensor({channels, width})}, {"padding", padding}, {"value", 0.0}};
}

Arguments pad_mode(Draw& draw) {
  auto mode = static_cast<PadMode>(draw.integer(0, 3));
  Arguments args;
  if (draw.in(Regime::long_)) {
    mode = PadMode::replicate;
    args = pad_with_many_replicas(draw);
  } else {
    args = mode == PadMode::constant ? pad(draw) : pad_from_edges(draw, mode);
  }
  args["mode"] = static_cast<std::int64_t>(mode);
  return args;
}

Arguments as_strided(Draw& draw) {
  const Shape shape = draw.shape({.max = 3, .each = kCopies});
  const std::int64_t offset = draw.integer(0, 3);
  Integers strides;
  std::int64_t needed = offset + 1;
  for (const std::int64_t size : shape) {
    const bool repeats = draw.percent(draw.in(Regime::long_) && size > 256 ? 70 : 10);
    strides.push_back(repeats ? 0 : draw.size(1, 6));
    needed += strides.back() * std::max<std::int64_t>(size - 1, 0);
  }
  const std::int64_t rows = draw.integer(1, 3);
  // Strides and the offset count in the storage, which a layout would pad with guard values.
  draw.keep_row_major("t");
  return {{"t", draw.tensor({rows, (needed + rows - 1) / rows})},
          {"shape", shape},
          {"strides", strides},
          {"offset", offset}};
}

}  // namespace

Generators shape_generators() {
  return {{"reshape", reshape},
          {"flatten", flatten},
          {"transpose", two_dims("dim0", "dim1")},
          {"permute", permute},
          {"select", select},
          {"narrow", narrow},
          {"slice", slice},
          {"squeeze", squeeze},
          {"squeeze_dims", squeeze_dims},
          {"unsqueeze", unsqueeze},
          {"expand", expand},
          {"movedim", two_dims("src", "dst")},
          {"diagonal", diagonal},
          {"repeat", repeating("repeats", /*may_be_short=*/false)},
          {"tile", repeating("reps", /*may_be_short=*/true)},
          {"flip", flip},
          {"roll", roll},
          {"cat2", cat2},
          {"cat", cat},
          {"stack", stack},
          {"chunk", chunk},
          {"split", split},
          {"split_with_sizes", split_with_sizes},
          {"unbind", unbind},
          {"pad", pad},
          {"pad_mode", pad_mode},
          {"triangle", triangle},
          {"as_strided", as_strided}};
}

}  // namespace assay::property
