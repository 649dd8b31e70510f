#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

constexpr Axis kSummedLosses = {.reduced = Reduced::always};
constexpr Axis kSamples = {.reduced = Reduced::always, .batch = true};
constexpr std::int64_t kDefaultIgnoreIndex = -100;

Domain not_positive() { return {.high = 0}; }

/// 0 none, 1 mean, 2 sum. A long case is there to be summed.
std::int64_t reduction(Draw& draw) {
  return draw.in(Regime::long_) ? draw.one_of({1, 1, 1, 2, 0}) : draw.integer(0, 2);
}

Arguments distance(Draw& draw) {
  const Shape shape = draw.shape({.each = kSummedLosses});
  return {{"pred", draw.tensor(shape)},
          {"target", draw.tensor(shape, {}, draw.mixed_dtype())},
          {"reduction", reduction(draw)}};
}

/// A target that may broadcast to `shape`, or else have another dtype.
Operand loose_target(Draw& draw, const Shape& shape, const Domain& domain) {
  const Shape own = draw.percent(25) ? draw.partner(shape) : shape;
  return draw.tensor(own, domain, own == shape ? draw.mixed_dtype() : draw.dtype());
}

Arguments smooth_l1(Draw& draw) {
  const Shape shape = draw.shape({.each = kSummedLosses});
  return {{"pred", draw.tensor(shape)},
          {"target", loose_target(draw, shape, {})},
          {"reduction", reduction(draw)},
          {"beta", draw.scalar(at_least(0).usually({1, 1, 0.5, 0}))}};
}

Arguments kl_div(Draw& draw) {
  const Shape shape = draw.shape({.each = kSummedLosses});
  const std::int64_t log_target = draw.integer(0, 1);
  return {{"pred", draw.tensor(shape, not_positive())},
          {"target", loose_target(draw, shape, log_target != 0 ? not_positive() : unit_interval())},
          {"reduction", reduction(draw)},
          {"log_target", log_target}};
}

/// The targets are zeros and ones, or probabilities.
Generator binary_cross_entropy(Domain pred, Domain target, bool mixes_dtypes = false) {
  return
      [pred = std::move(pred), target = std::move(target), mixes_dtypes](Draw& draw) -> Arguments {
        const Shape shape = draw.shape({.each = kSummedLosses});
        const bool hard = draw.flag();
        const DType dtype = mixes_dtypes ? draw.mixed_dtype() : draw.dtype();
        return {{"pred", draw.tensor(shape, pred)},
                {"target", hard ? mask(draw, shape, dtype) : draw.tensor(shape, target, dtype)},
                {"reduction", reduction(draw)}};
      };
}

std::size_t class_axis(const Shape& shape) { return shape.size() == 1 ? 0 : 1; }

/// Adds labels for scores of this shape, of which none, some or all are ignored.
void add_labels(Draw& draw, Shape shape, Arguments& args) {
  const std::int64_t classes = shape[class_axis(shape)];
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(class_axis(shape)));
  const auto ignore_index =
      draw.one_of<std::int64_t>({kDefaultIgnoreIndex, kDefaultIgnoreIndex, 0, classes - 1, 255});
  Operand labels = draw.indices(shape, classes);
  const Operand lots = draw.indices(shape, 3);
  // Ignored labels shorten a long sum.
  const bool ignores = draw.percent(draw.in(Regime::long_) ? 20 : 60);
  const int ignored_lots = ignores ? draw.one_of({1, 1, 1, 1, 1, 3}) : 0;
  for (std::int64_t index = 0; index < labels.size(); ++index) {
    if (lots.integer(index) < ignored_lots) {
      labels.set_integer(index, ignore_index);
    }
  }
  args.emplace("target", std::move(labels));
  args.emplace("ignore_index", ignore_index);
}

Shape scores_shape(Draw& draw, int max_rank, Reduced over_classes) {
  const std::size_t any_rank = draw.rank(1, max_rank);
  std::vector<Axis> axes(
      draw.percent(draw.in(Regime::long_) ? 80 : 50) && !draw.aimed() ? 2 : any_rank, kSamples);
  // With three classes a typical loss is above 1, so that a long sum of them overflows f16.
  const std::int64_t fewest = draw.in(Regime::long_) ? 3 : 1;
  axes[axes.size() == 1 ? 0 : 1] = {.min = fewest, .max = 7, .reduced = over_classes};
  return draw.shape_of(axes);
}

Arguments cross_entropy(Draw& draw) {
  const Shape shape = scores_shape(draw, 5, draw.percent(40) ? Reduced::always : Reduced::never);
  Arguments args = {{"pred", draw.tensor(shape)}, {"reduction", reduction(draw)}};
  // Only probabilities have a gradient that can be left out.
  if (draw.percent(30) || draw.aims_at(Aim::Kind::one_gradient)) {
    args.emplace("target", draw.flag() ? draw.tensor(shape, unit_interval(), draw.mixed_dtype())
                                       : probabilities(draw, shape, class_axis(shape)));
    args.emplace("ignore_index", kDefaultIgnoreIndex);
  } else {
    add_labels(draw, shape, args);
  }
  return with_scalars(draw, std::move(args),
                      {{"label_smoothing", unit_interval().usually({0, 0, 0, 0, 0.1})}});
}

Arguments nll(Draw& draw) {
  const Shape shape = scores_shape(draw, 2, Reduced::never);
  Arguments args = {{"pred", draw.tensor(shape)}, {"reduction", reduction(draw)}};
  add_labels(draw, shape, args);
  return args;
}

/// For each sample, how many frames it has and how many labels of its row count.
struct CtcLengths {
  Operand frames;
  Operand labels;
};

CtcLengths ctc_lengths(Draw& draw, const Operand& rows, std::int64_t frames) {
  const std::int64_t batch = rows.shape[0];
  const std::int64_t width = rows.shape[1];
  const DType dtype = draw.one_of({DType::i64, DType::i64, DType::i32});
  const auto most_cut = draw.one_of<std::int64_t>({0, frames / 2, frames / 2, frames});
  CtcLengths lengths{draw.indices({batch}, most_cut + 1, dtype),
                     draw.indices({batch}, width + 1, dtype)};
  const bool may_not_fit = draw.percent(5);
  for (std::int64_t sample = 0; sample < batch; ++sample) {
    const std::int64_t own_frames = frames - lengths.frames.integer(sample);
    const std::int64_t wanted = width - (lengths.labels.integer(sample) * 2 / 3);
    std::int64_t count = 0;
    for (std::int64_t needed = 0; count < wanted; ++count) {
      // A repeated label needs a blank before it.
      const std::int64_t at = (sample * width) + count;
      needed += count > 0 && rows.integer(at) == rows.integer(at - 1) ? 2 : 1;
      if (needed > own_frames && !may_not_fit) {
        break;
      }
    }
    lengths.frames.set_integer(sample, own_frames);
    lengths.labels.set_integer(sample, count);
  }
  return lengths;
}

Operand concatenated(const Operand& rows, const Operand& lengths) {
  Reals labels;
  for (std::int64_t sample = 0; sample < lengths.size(); ++sample) {
    for (std::int64_t index = 0; index < lengths.integer(sample); ++index) {
      labels.push_back(rows.real((sample * rows.shape[1]) + index));
    }
  }
  return tensor_of(rows.dtype, {std::ssize(labels)}, labels);
}

Arguments ctc(Draw& draw) {
  const auto [frames, batch, classes] =
      draw.sizes({{.min = 1, .max = 9, .cap = 129, .aimed_cap = kCostlyAxis},
                  {.min = 1, .max = 4, .reduced = Reduced::always, .batch = true},
                  {.min = 2, .max = 5}});
  const Shape shape = {frames, batch, classes};
  const Operand log_probs =
      draw.flag() ? draw.tensor(shape, not_positive()) : log_probabilities(draw, shape, 2);
  const std::int64_t blank = draw.flag() ? draw.integer(0, classes - 1) : 0;
  const std::int64_t width = draw.percent(95) ? draw.size(1, (frames / 2) + 1) : 0;
  Operand rows = draw.indices({batch, width}, classes - 1, draw.one_of({DType::i64, DType::i32}));
  for (std::int64_t index = 0; index < rows.size(); ++index) {
    rows.set_integer(index, (blank + 1 + rows.integer(index)) % classes);
  }
  const CtcLengths lengths = ctc_lengths(draw, rows, frames);
  for (const char* name : {"targets", "input_lengths", "target_lengths"}) {
    draw.keep_values(name);
  }
  return {{"log_probs", log_probs},
          {"targets", draw.flag() ? concatenated(rows, lengths.labels) : rows},
          {"input_lengths", lengths.frames},
          {"target_lengths", lengths.labels},
          {"blank", blank},
          {"reduction", reduction(draw)}};
}

}  // namespace

Generators loss_generators() {
  return {{"distance", distance},
          {"smooth_l1", smooth_l1},
          {"probability_targets",
           binary_cross_entropy(unit_interval().strict(), unit_interval().strict())},
          {"logit_targets", binary_cross_entropy(reals(), unit_interval(), /*mixes_dtypes=*/true)},
          {"kl_div", kl_div},
          {"cross_entropy", cross_entropy},
          {"nll", nll},
          {"ctc", ctc}};
}

}  // namespace assay::property
