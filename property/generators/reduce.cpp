#include <cmath>
#include <nlohmann/json.hpp>

#include "property/draw/declared.hpp"

namespace assay::property {
namespace {

/// A product of this many ordinary factors stays within the range of f32.
constexpr std::int64_t kFreeFactors = 8;

Arguments sum_dims(Draw& draw) {
  const Shape shape = draw.shape({.each = {.reduced = Reduced::always}});
  const std::int64_t rank = std::max<std::int64_t>(std::ssize(shape), 1);
  const Integers dims = some_dims(draw, rank, draw.percent(12) ? 0 : draw.integer(1, rank));
  return with_scalars(draw, {{"t", draw.tensor(shape)}, {"dims", dims}});
}

Arguments over_some_dims(Draw& draw) {
  const bool nonempty = draw.op().declaration["nonempty"].json().get<bool>();
  const Shape shape = draw.shape({.each = {.min = nonempty ? 1 : 0, .reduced = Reduced::always}});
  const std::int64_t rank = std::max<std::int64_t>(std::ssize(shape), 1);
  const Integers dims = some_dims(draw, rank, draw.integer(1, rank));
  return with_scalars(draw, {{"t", draw.tensor(shape)}, {"dims", dims}});
}

/// So few elements are not zero that some lanes have none.
Arguments sparse_dims(Draw& draw) {
  Arguments args = over_some_dims(draw);
  auto& t = std::get<Operand>(args.at("t"));
  const Operand kept = draw.indices(t.shape, 2 + (t.size() / draw.one_of({2, 4, 16})));
  for (std::int64_t index = 0; index + 1 < t.size(); ++index) {
    if (kept.integer(index) != 0) {
      t.set(index, 0);
    }
  }
  return args;
}

double norm_order(Draw& draw) {
  if (draw.in(Regime::scalar)) {
    // Whole numbers that a half type cannot hold.
    return draw.one_of({257.0, 2049.0, -2049.0});
  }
  if (draw.percent(35)) {
    return draw.one_of({0.5, 1.5, 0.3, 1.1, 2.5, 3.7, -0.5, -1.3});
  }
  return draw.one_of({2.0, 2.0, 2.0, 1.0, 1.0, 0.0, 3.0, 4.0, 12.0, 50.0, -1.0, -2.0, kInfinity,
                      kInfinity, -kInfinity});
}

Arguments norm_p_dim(Draw& draw) {
  const double p = norm_order(draw);
  const bool has_identity = p >= 0 && p < kInfinity;
  Arguments args = declared(draw, {.nonempty = !has_identity});
  args["p"] = p;
  return args;
}

/// Brings ordinary factors so near to ±1 that `count` of them weigh as much as a few.
void temper(Operand& factors, std::int64_t count) {
  const double power = static_cast<double>(kFreeFactors) / static_cast<double>(count);
  for (std::int64_t index = 0; index < factors.size(); ++index) {
    const double value = factors.real(index);
    const double size = std::abs(value);
    if (!(size > 0x1p-12 && size < 64)) {
      continue;
    }
    if (is_float(factors.dtype)) {
      factors.set(index, std::copysign(std::pow(size, power), value));
    } else if (index % (count / kFreeFactors) != 0) {
      factors.set(index, std::copysign(1.0, value));
    }
  }
}

/// Lets later factors undo what earlier ones did, so that only the way to the product is extreme.
void invert_last_third(Operand& factors) {
  for (std::int64_t index = factors.size() * 2 / 3; index < factors.size(); ++index) {
    factors.set(index, 1 / factors.real(index));
  }
}

/// Factors for products of `count` of them.
Operand factors(Draw& draw, const Shape& shape, std::int64_t count) {
  const bool may_vanish = count <= kFreeFactors || is_float(draw.dtype()) || draw.percent(15);
  Operand t = draw.tensor(shape, may_vanish ? reals() : non_zero());
  if (count > kFreeFactors && draw.percent(90)) {
    temper(t, count);
  }
  if (draw.in(Regime::extreme) && draw.flag()) {
    invert_last_third(t);
  }
  // A gradient cannot be had by dividing the product where one factor, or two, are zero.
  const std::int64_t zeros = draw.in(Regime::special) && t.size() > 0 ? draw.integer(0, 2) : 0;
  for (std::int64_t placed = 0; placed < zeros; ++placed) {
    t.set(draw.integer(0, t.size() - 1), 0);
  }
  return t;
}

Arguments product_of_all(Draw& draw) {
  const Shape shape = draw.shape({.each = {.reduced = Reduced::always}});
  return {{"t", factors(draw, shape, element_count(shape))}};
}

Arguments product_along_dim(Draw& draw) {
  const auto [shape, dim, axis] = draw.shape_and_dim();
  const std::int64_t count = shape.empty() ? 1 : shape[axis];
  return with_scalars(draw, {{"t", factors(draw, shape, count)}, {"dim", dim}});
}

/// Integers have no NaN to stand for the median of nothing.
Arguments median(Draw& draw) { return declared(draw, {.nonempty = !is_float(draw.dtype())}); }

/// Makes `t` nearly all zeros or nearly free of them, so that one element decides the answer.
Generator with_deciding_element(bool among_zeros) {
  return [among_zeros](Draw& draw) {
    Arguments args = declared(draw);
    auto& t = std::get<Operand>(args.at("t"));
    if (t.size() == 0 || !draw.percent(70)) {
      return args;
    }
    const std::int64_t anywhere = draw.integer(0, t.size() - 1);
    const std::int64_t last = t.size() - 1;
    const std::int64_t odd_one = draw.aimed() ? draw.one_of<std::int64_t>({last, last, last, -1})
                                              : draw.one_of<std::int64_t>({0, last, anywhere, -1});
    // Only a lone non-zero decides `any`, and only a lone zero `all`.
    const bool mostly_zeros = draw.aimed() ? among_zeros : draw.flag();
    for (std::int64_t index = 0; index < t.size(); ++index) {
      if ((index == odd_one) != mostly_zeros) {
        t.set(index, 0);
      } else if (t.real(index) == 0) {
        t.set(index, 1);
      }
    }
    return args;
  };
}

}  // namespace

Generators reduce_generators() {
  return {{"sum_dims", sum_dims},
          {"some_dims", over_some_dims},
          {"sparse_dims", sparse_dims},
          {"norm_p_dim", norm_p_dim},
          {"product_of_all", product_of_all},
          {"product_along_dim", product_along_dim},
          {"median", median},
          {"lone_nonzero", with_deciding_element(/*among_zeros=*/true)},
          {"lone_zero", with_deciding_element(/*among_zeros=*/false)}};
}

}  // namespace assay::property
