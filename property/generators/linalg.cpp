#include <algorithm>
#include <utility>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

constexpr Axis kSummed{.reduced = Reduced::always};
constexpr Axis kSummedInBackward{.reduced = Reduced::in_backward};
constexpr Axis kColumns{.reduced = Reduced::in_backward, .apart = true};
/// Three dims past 256, which the reference affords where it multiplies matrices.
constexpr std::int64_t kProductWork = 18'000'000;

/// `batch_rank` small leading sizes, and one for each of `axes`.
template <std::size_t Count>
std::pair<Shape, std::array<std::int64_t, Count>> batched_sizes(Draw& draw, std::size_t batch_rank,
                                                                const Axis (&axes)[Count]) {
  std::vector<Axis> all(batch_rank, {.max = 3, .cap = 33, .batch = true});
  all.insert(all.end(), axes, axes + Count);
  const Shape drawn = draw.shape_of(all);
  std::array<std::int64_t, Count> sizes{};
  std::copy(drawn.end() - Count, drawn.end(), sizes.begin());
  return {Shape(drawn.begin(), drawn.end() - Count), sizes};
}

Arguments matmul(Draw& draw) {
  draw.allow_work(kProductWork);
  const auto [batch, sizes] =
      batched_sizes(draw, draw.batch_rank({0, 0, 1, 1, 2}), {kSummedInBackward, kSummed, kColumns});
  const auto [rows, inner, columns] = sizes;
  const std::vector<Shape> batches = broadcast_shapes(draw, batch, 2);
  const Shape a = draw.percent(15) ? Shape{inner} : joined(batches[0], {rows, inner});
  const Shape b = draw.percent(15) ? Shape{inner} : joined(batches[1], {inner, columns});
  return {{"a", draw.tensor(a)}, {"b", draw.tensor(b)}};
}

Arguments addmm(Draw& draw) {
  draw.allow_work(kProductWork);
  const auto [rows, inner, columns] = draw.sizes({kSummedInBackward, kSummed, kColumns});
  Arguments args = {{"mat1", draw.tensor({rows, inner})},
                    {"mat2", draw.tensor({inner, columns})},
                    {"bias", draw.tensor(draw.partner({rows, columns}))}};
  const double largest_whole = draw.in(Regime::scalar) ? 0x1p30 : 9;
  const Domain factor = is_float(draw.dtype()) ? reals() : whole(-largest_whole, largest_whole);
  return with_scalars(
      draw, std::move(args),
      {{"beta", factor.usually({1, 1, 0, 0, -2})}, {"alpha", factor.usually({1, 1, 1, 3, -1, 0})}});
}

Arguments linear(Draw& draw) {
  draw.allow_work(kProductWork);
  const auto [batch, sizes] =
      batched_sizes(draw, draw.batch_rank({0, 0, 1, 1, 2}), {kSummedInBackward, kSummed, kColumns});
  const auto [rows, in, out] = sizes;
  const Shape input = draw.percent(12) ? Shape{in} : joined(batch, {rows, in});
  if (draw.percent(8)) {
    return {{"input", draw.tensor(input)}, {"weight", draw.tensor({in})}, {"bias", Value()}};
  }
  return {{"input", draw.tensor(input)},
          {"weight", draw.tensor({out, in})},
          {"bias", draw.maybe(draw.tensor({out}))}};
}

Arguments bilinear(Draw& draw) {
  // libtorch makes one call for each output, so that axis stays short.
  const auto [batch, sizes] =
      batched_sizes(draw, draw.batch_rank({0, 0, 0, 1}),
                    {kColumns, kSummed, kSummed, {.max = 4, .cap = 67, .aimed_cap = kCostlyAxis}});
  const auto [rows, in1, in2, out] = sizes;
  const Shape leading = draw.percent(12) ? Shape{} : joined(batch, {rows});
  return {{"input1", draw.tensor(joined(leading, {in1}))},
          {"input2", draw.tensor(joined(leading, {in2}))},
          {"weight", draw.tensor({out, in1, in2})},
          {"bias", draw.maybe(draw.tensor({out}))}};
}

double distance_order(Draw& draw) {
  return draw.scalar(between(0.25, 6).usually({2, 2, 2, 2, 2, 1, 0, kInfinity, 3, 40}).calm());
}

Arguments cdist(Draw& draw) {
  const auto [batch, sizes] = batched_sizes(draw, draw.batch_rank({0, 0, 0, 1, 1, 2}),
                                            {kSummedInBackward, kColumns, kSummed});
  const auto [rows, columns, width] = sizes;
  const std::vector<Shape> batches = broadcast_shapes(draw, batch, 2);
  const Operand x = draw.tensor(joined(batches[0], {rows, width}));
  Operand y = draw.tensor(joined(batches[1], {columns, width}));
  if (!draw.in(Regime::ordinary) && draw.percent(25)) {
    // Points that coincide, as on the diagonal of the distances within one set.
    for (std::int64_t index = 0; index < std::min(x.size(), y.size()); ++index) {
      y.set(index, x.real(index));
    }
  }
  return {{"x", x}, {"y", y}, {"p", distance_order(draw)}};
}

Arguments pdist(Draw& draw) {
  // Each row is paired with every other.
  draw.allow_work(140'000);
  const auto [rows, width] =
      draw.sizes({{.cap = 17, .aimed_cap = 19}, {.reduced = Reduced::always, .apart = true}});
  return {{"t", draw.tensor({rows, width})}, {"p", distance_order(draw)}};
}

Arguments cosine_similarity(Draw& draw) {
  const ShapeAndDim drawn = draw.shape_and_dim({.max = 4, .each = kSummedInBackward});
  const std::vector<Shape> shapes = broadcast_shapes(draw, drawn.shape, 2);
  return {{"a", draw.tensor(shapes[0])},
          {"b", draw.tensor(shapes[1])},
          {"dim", drawn.dim},
          {"eps", draw.scalar(only({1e-8, 1e-8, 1e-8, 1e-12, 1e-3, 0.7, 3, 0}))}};
}

/// A bias, or one of the masks that models use: some keys are hidden by -inf or a large number.
Operand attention_mask(Draw& draw, const Shape& scores) {
  const Shape shape = draw.partner(scores);
  const DType dtype = draw.percent(10) ? DType::f32 : draw.dtype();
  Operand bias = draw.tensor(shape, reals(), dtype);
  if (draw.in(Regime::ordinary) || draw.percent(40)) {
    return bias;
  }
  const double lowest = -info(dtype).largest;
  const double hidden = draw.one_of({-kInfinity, -kInfinity, std::max(-1e9, lowest), lowest});
  const bool keeps_first_key = draw.percent(75);
  const Operand hides = mask(draw, shape, DType::i64);
  for (std::int64_t index = 0; index < bias.size(); ++index) {
    const bool kept = keeps_first_key && (shape.empty() || index % shape.back() == 0);
    bias.set(index, hides.integer(index) == 1 && !kept ? hidden : 0.0);
  }
  return bias;
}

Arguments attention(Draw& draw) {
  // The fused kernels take two batch dims, and one head size for all three tensors.
  draw.allow_work(kProductWork);
  const Axis head_size = {.min = 1, .max = 4, .cap = draw.aimed() ? 128 : 14, .apart = true};
  const auto [batch, sizes] = batched_sizes(draw, draw.batch_rank({2, 2, 2, 2, 1, 0}),
                                            {kSummedInBackward, kSummed, head_size});
  const auto [drawn_queries, keys, small_head] = sizes;
  const bool lean = draw.in(Regime::long_) || draw.past_grain();
  const bool wide = draw.in(Regime::threshold) && !lean;
  const std::int64_t queries = wide && keys <= 128 && draw.percent(25) ? keys : drawn_queries;
  const bool wide_head = wide && element_count(batch) * (queries + keys) <= 300 && draw.percent(50);
  // In half types, CUDA's efficient and cuDNN kernels take only multiples of 8.
  const std::int64_t narrow_head = !lean && draw.percent(35) ? 8 : small_head;
  const std::int64_t head = wide_head ? draw.one_of({32, 64, 128, 17}) : narrow_head;
  const std::int64_t value_head = draw.percent(15) ? draw.size(0, 4) : head;
  const Shape shared = draw.percent(12) ? draw.partner(batch) : batch;
  Arguments args = {{"query", draw.tensor(joined(batch, {queries, head}))},
                    {"key", draw.tensor(joined(shared, {keys, head}))},
                    {"value", draw.tensor(joined(shared, {keys, value_head}))},
                    {"dropout_p", 0.0}};
  const bool masked = draw.percent(45);
  args["attn_mask"] = masked ? attention_mask(draw, joined(batch, {queries, keys})) : Value();
  args["is_causal"] = masked ? 0 : draw.integer(0, 1);
  args["scale"] = draw.scalar(between(0.01, 2).usually({0, 0, 0, -1, 1}).calm());
  return args;
}

Arguments grouped_attention(Draw& draw) {
  draw.allow_work(kProductWork / 4);
  const Axis few = {.min = 1, .max = 2, .cap = 2, .batch = true};
  const auto [batch, groups, drawn_queries, keys, small_head] =
      draw.sizes({{.max = 3, .cap = draw.aimed() ? 128 : 3, .batch = true},
                  few,
                  kSummedInBackward,
                  {.min = 1, .max = 9, .reduced = Reduced::always},
                  {.min = 1, .max = 4, .cap = draw.aimed() ? 128 : 14, .apart = true}});
  const std::int64_t heads = groups * draw.size(1, 3);
  const std::int64_t head =
      !draw.in(Regime::long_) && !draw.aimed() && draw.percent(25) ? 8 : small_head;
  const bool is_causal = drawn_queries <= keys && draw.percent(70);
  const std::int64_t queries = is_causal && keys <= 128 && draw.percent(30) ? keys : drawn_queries;
  Value lengths;
  if (draw.flag()) {
    const std::int64_t least = std::max<std::int64_t>(is_causal ? queries : 1, 1);
    Operand spare = draw.indices({batch}, keys - least + 1, draw.one_of({DType::i64, DType::i32}));
    for (std::int64_t sample = 0; sample < batch; ++sample) {
      spare.set_integer(sample, keys - spare.integer(sample));
    }
    lengths = spare;
  }
  draw.keep_values("key_lengths");
  return {{"query", draw.tensor({batch, heads, queries, head})},
          {"key", draw.tensor({batch, groups, keys, head})},
          {"value", draw.tensor({batch, groups, keys, head})},
          {"key_lengths", lengths},
          {"is_causal", std::int64_t{is_causal ? 1 : 0}},
          {"window", is_causal && draw.flag() ? draw.integer(1, keys) : 0},
          {"scale", draw.scalar(between(0.01, 2).usually({0, 0, 0, -1, 1}).calm())}};
}

Arguments rope(Draw& draw) {
  const auto [batch, sizes] =
      batched_sizes(draw, draw.batch_rank({1, 2, 2, 0}), {{}, {.min = 2, .max = 8}});
  const auto [length, width] = sizes;
  const std::int64_t pairs = draw.percent(30) ? draw.integer(1, width / 2) : width / 2;
  return with_scalars(
      draw,
      {{"t", draw.tensor(joined(batch, {length, width}))},
       {"features", 2 * pairs},
       {"offset", draw.flag() ? 0 : draw.one_of<std::int64_t>({1, 5, 255, 2049, 100'000})}},
      {{"base", only({10'000, 500'000, 100, 1e6})}});
}

}  // namespace

Generators linalg_generators() {
  return {{"matmul", matmul},
          {"addmm", addmm},
          {"linear", linear},
          {"bilinear", bilinear},
          {"cdist", cdist},
          {"cosine_similarity", cosine_similarity},
          {"attention", attention},
          {"pdist", pdist},
          {"grouped_attention", grouped_attention},
          {"rope", rope}};
}

}  // namespace assay::property
