#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

Domain epsilon() { return only({1e-5, 1e-5, 1e-3, 0.1, 1e-6, 1e-12}); }

/// A half input often comes with f32 parameters.
DType parameter_dtype(Draw& draw) {
  return draw.percent(20) && is_half(draw.dtype()) ? DType::f32 : draw.dtype();
}

/// channels_last images have kernels of their own, which the regimes of values must reach too.
Operand input(Draw& draw, const Shape& shape) {
  Operand operand = draw.tensor(shape);
  if (draw.percent(50) && shape.size() == 4 &&
      (draw.in(Regime::offset) || draw.in(Regime::long_))) {
    operand.layout = Layout{{shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]}};
  }
  return operand;
}

/// The input, then a weight and a bias that may each be absent.
Arguments affine_input(Draw& draw, const Shape& shape, std::int64_t channels, DType parameters) {
  return {{"input", input(draw, shape)},
          {"weight", draw.maybe(draw.tensor({channels}, {}, parameters))},
          {"bias", draw.maybe(draw.tensor({channels}, {}, parameters))}};
}

/// Batch, channels and spatial axes. Kernels differ by layout for images, so those come often.
std::vector<Axis> image_axes(Draw& draw, int min_rank, Reduced over_batch) {
  const std::size_t any_rank = draw.rank(min_rank, 5);
  const std::size_t rank = draw.percent(draw.in(Regime::layout) ? 60 : 35) ? 4 : any_rank;
  std::vector<Axis> axes(rank, {.min = 1, .max = 4, .reduced = Reduced::always});
  axes[0] = {.max = 4, .reduced = over_batch, .batch = true};
  axes[1] = {.min = 1, .max = 6};
  return axes;
}

Arguments layer_norm(Draw& draw) {
  std::vector<Axis> axes(draw.rank(1, 4), {.reduced = Reduced::in_backward, .batch = true});
  axes.back() = {.min = 1, .max = 8, .reduced = Reduced::always};
  const Shape shape = draw.shape_of(axes);
  Arguments args = affine_input(draw, shape, shape.back(), parameter_dtype(draw));
  args.emplace("normalized_size", shape.back());
  return with_scalars(draw, std::move(args), {{"eps", epsilon()}});
}

std::int64_t divisor_of(Draw& draw, std::int64_t number) {
  Integers divisors;
  for (std::int64_t candidate = 1; candidate <= number; ++candidate) {
    if (number % candidate == 0) {
      divisors.push_back(candidate);
    }
  }
  return divisors[draw.integer(0, std::ssize(divisors) - 1)];
}

Arguments group_norm(Draw& draw) {
  const Shape shape = draw.shape_of(image_axes(draw, 2, Reduced::in_backward));
  Arguments args = affine_input(draw, shape, shape[1], parameter_dtype(draw));
  const std::int64_t groups = divisor_of(draw, shape[1]);
  // A group of one value has nothing to normalise.
  const bool is_trivial = shape.size() == 2 && groups == shape[1];
  args.emplace("num_groups", draw.aimed() && is_trivial ? 1 : groups);
  return with_scalars(draw, std::move(args), {{"eps", epsilon()}});
}

/// batch_norm and instance_norm. `flag` chooses the input's own statistics over the running ones.
Generator running_norm(std::string flag, int min_rank) {
  return [flag = std::move(flag), min_rank](Draw& draw) {
    const bool training = draw.percent(70);
    std::vector<Axis> axes = image_axes(draw, min_rank, Reduced::always);
    if (training) {
      // A statistic needs two values.
      axes[axes.size() == 2 ? 0 : draw.integer(2, std::ssize(axes) - 1)].min = 2;
    }
    const Shape shape = draw.shape_of(axes);
    const DType dtype = parameter_dtype(draw);
    Arguments args = affine_input(draw, shape, shape[1], dtype);
    const bool tracks = draw.percent(65) || !training;
    const Value mean = draw.tensor({shape[1]}, {}, dtype);
    const Value variance = draw.tensor({shape[1]}, at_least(0), dtype);
    args.emplace("running_mean", tracks ? mean : Value());
    args.emplace("running_var", tracks ? variance : Value());
    args.emplace(flag, std::int64_t{training});
    return with_scalars(
        draw, std::move(args),
        {{"momentum", unit_interval().usually({0.1, 0.1, 0.01, 1, 0})}, {"eps", epsilon()}});
  };
}

}  // namespace

Generators norm_generators() {
  return {{"layer_norm", layer_norm},
          {"group_norm", group_norm},
          {"batch_norm", running_norm("training", 2)},
          {"instance_norm", running_norm("use_input_stats", 3)}};
}

}  // namespace assay::property
