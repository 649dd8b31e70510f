// Of the family linalg: Einstein sums, and grouped and scaled matrix products.

#include <algorithm>
#include <map>
#include <string_view>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

constexpr Axis kInner{.reduced = Reduced::always};
constexpr Axis kOuter{.reduced = Reduced::in_backward};
constexpr Axis kOuterApart{.reduced = Reduced::in_backward, .apart = true};

struct Equation {
  std::string_view a;
  /// Empty: there is no second operand.
  std::optional<std::string_view> b;
  std::string_view result;
};

Equation draw_equation(Draw& draw) {
  if (draw.percent(60)) {
    return draw.one_of<Equation>({{"ij", "jk", "ik"},
                                  {"bij", "bjk", "bik"},
                                  {"bqhd", "bkhd", "bhqk"},
                                  {"bij", "kj", "bki"},
                                  {"ij", "ij", "i"},
                                  {"i", "j", "ij"}});
  }
  // Traces and diagonals, sums within one operand, and operands without dims.
  return draw.one_of<Equation>({{"i", "i", ""},
                                {"ij", "ji", "ij"},
                                {"ijk", "jl", "li"},
                                {"iij", "j", "i"},
                                {"", "ij", "ji"},
                                {"ijk", "kjl", "il"},
                                {"ij", {}, "ji"},
                                {"ijk", {}, "ki"},
                                {"ii", {}, ""},
                                {"iji", {}, "ij"}});
}

Arguments einsum(Draw& draw) {
  const Equation equation = draw_equation(draw);
  const std::string operands = std::string(equation.a).append(equation.b.value_or(""));
  std::string letters;
  std::vector<Axis> axes;
  for (const char letter : operands) {
    if (letters.find(letter) != std::string::npos) {
      continue;
    }
    letters += letter;
    Axis& axis =
        axes.emplace_back(equation.result.find(letter) == std::string::npos ? kInner : kOuter);
    axis.apart = !equation.a.empty() && equation.a.find(letter) == std::string::npos;
    if (std::ranges::count(equation.a, letter) > 1) {
      axis = {.cap = 33, .aimed_cap = 67};
    }
  }
  const Shape sizes = draw.shape_of(axes);
  const auto tensor = [&](std::string_view own) {
    Shape shape;
    for (const char letter : own) {
      shape.push_back(sizes[letters.find(letter)]);
    }
    return draw.tensor(shape);
  };
  const auto labels = [](std::string_view own) {
    Integers numbers;
    for (const char letter : own) {
      numbers.push_back(letter - 'a');
    }
    return numbers;
  };
  return {{"a", tensor(equation.a)},
          {"b", equation.b ? Value(tensor(*equation.b)) : Value()},
          {"a_labels", labels(equation.a)},
          {"b_labels", labels(equation.b.value_or(""))},
          {"labels", labels(equation.result)}};
}

/// Fast kernels take only rows that fill multiples of 16 bytes, so `chance` percent of the free
/// sizes are rounded up to a `multiple`.
std::array<std::int64_t, 3> product_sizes(Draw& draw, std::int64_t multiple, int chance) {
  auto sizes = draw.sizes({kOuter, kInner, kOuterApart});
  const bool aims_at_rows = draw.aims_at(Aim::Kind::one_dim) && draw.aim().which == 0;
  const bool is_free = !draw.in(Regime::long_) && !draw.tiny() &&
                       (!draw.aimed() || draw.aims_at(Aim::Kind::all_dims));
  if (aims_at_rows || (is_free && draw.percent(draw.aimed() ? 50 : chance))) {
    for (std::int64_t* size : {&sizes[1], &sizes[2]}) {
      *size = (*size + multiple - 1) / multiple * multiple;
    }
  }
  return sizes;
}

Arguments grouped_matmul(Draw& draw) {
  const auto [rows, inner, columns] = product_sizes(draw, /*multiple=*/8, /*chance=*/75);
  Reals ends = {static_cast<double>(rows)};
  for (std::int64_t more = draw.size(0, 3); more > 0; --more) {
    ends.push_back(static_cast<double>(draw.integer(0, rows)));
  }
  std::ranges::sort(ends);
  draw.keep_values("ends");
  return {{"a", draw.tensor({rows, inner})},
          {"b", draw.tensor({std::ssize(ends), inner, columns})},
          {"ends", tensor_of(DType::i32, {std::ssize(ends)}, ends)}};
}

Arguments scaled_matmul(Draw& draw) {
  const auto [rows, inner, columns] = product_sizes(draw, /*multiple=*/16, /*chance=*/50);
  const DType other = draw.percent(25) ? draw.one_of({DType::f8e4m3, DType::f8e5m2}) : draw.dtype();
  const bool by_row = draw.percent(35);
  const Domain scales = between(0.01, 2).calm();
  return {{"a", draw.tensor({rows, inner})},
          {"b", draw.tensor({inner, columns}, reals(), other)},
          {"scale_a", draw.tensor(by_row ? Shape{rows, 1} : Shape(), scales, DType::f32)},
          {"scale_b", draw.tensor(by_row ? Shape{1, columns} : Shape(), scales, DType::f32)},
          {"dtype", static_cast<std::int64_t>(draw.one_of({DType::f32, DType::bf16, DType::f16}))}};
}

}  // namespace

Generators products_generators() {
  return {{"einsum", einsum}, {"grouped_matmul", grouped_matmul}, {"scaled_matmul", scaled_matmul}};
}

}  // namespace assay::property
