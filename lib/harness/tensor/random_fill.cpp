#include "harness/tensor/random_fill.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <random>
#include <utility>

#include "harness/support/error.hpp"
#include "harness/tensor/array_json.hpp"
#include "harness/tensor/elements.hpp"

namespace assay::harness {
namespace {

/// The standard fixes an engine's output but not a distribution's, and a stored file must mean the
/// same everywhere.
class Draws {
 public:
  explicit Draws(std::int64_t seed) : engine_(seed) {}

  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

std::pair<double, double> two_numbers(const Field& field, std::string_view meaning) {
  const std::vector<Field> items = field.items();
  if (items.size() != 2 || !std::isfinite(items[0].real()) || !std::isfinite(items[1].real())) {
    field.fail_expecting(meaning);
  }
  return {items[0].real(), items[1].real()};
}

bool holds(DType dtype, double value) {
  if (is_float(dtype)) {
    return std::isfinite(round_to(dtype, value));
  }
  // The high end of a range is left out.
  return value >= std::max(static_cast<double>(lowest_integer(dtype)), -0x1p53) &&
         value <= std::min(info(dtype).largest + 1, 0x1p53);
}

void fill_uniform(Array& array, const Field& range, Draws& draws) {
  const auto [low, high] = two_numbers(range, "[low, high]");
  if (low >= high || !holds(array.dtype, low) || !holds(array.dtype, high)) {
    range.fail_expecting("a low below the high, both in the range of the dtype,");
  }
  const bool is_whole = !is_float(array.dtype);
  generate_elements(array, [&, from = low, to = high] {
    const double value = std::lerp(from, to, draws.uniform());
    return is_whole ? std::floor(value) : value;
  });
}

void fill_normal(Array& array, const Field& moments, Draws& draws) {
  // No draw lies further from the mean.
  constexpr double kWidestDraw = 9;
  const auto [mean, deviation] = two_numbers(moments, "[mean, standard deviation]");
  if (!is_float(array.dtype)) {
    moments.fail(R"(needs a floating dtype; integers take "uniform")");
  }
  if (deviation < 0 || !holds(array.dtype, std::abs(mean) + (kWidestDraw * deviation))) {
    moments.fail_expecting("a deviation of 0 or more that stays in the range of the dtype");
  }
  for (std::int64_t index = 0, size = array.size(); index < size; ++index) {
    array.set(index, mean + (deviation * draws.normal()));
  }
}

Array flat_array_from_json(DType dtype, const Field& list) {
  const Json tensor = {{"dtype", name_of(dtype)}, {"data", list.json()}};
  if (!list.json().is_array()) {
    list.fail_expecting("a list of values");
  }
  try {
    return array_from_json(Field(tensor));
  } catch (const Error& error) {
    list.fail(error.what());
  }
}

void fill_among(Array& array, const Field& list, Draws& draws) {
  const Array values = flat_array_from_json(array.dtype, list);
  const auto count = static_cast<double>(values.size());
  if (count == 0) {
    list.fail_expecting("a list of values");
  }
  for (std::int64_t index = 0, size = array.size(); index < size; ++index) {
    array.copy_element(index, values, static_cast<std::int64_t>(count * draws.uniform()));
  }
}

void overwrite_end(Array& array, const Field& list) {
  const Array values = flat_array_from_json(array.dtype, list);
  if (values.size() > array.size()) {
    list.fail("has more values than the shape holds");
  }
  std::ranges::copy_backward(values.bytes, array.bytes.end());
}

}  // namespace

Array random_fill(DType dtype, const Shape& shape, const Field& recipe) {
  recipe.allow_only({"uniform", "normal", "among", "seed", "last"});
  const auto range = recipe.find("uniform");
  const auto moments = recipe.find("normal");
  const auto list = recipe.find("among");
  if ((range ? 1 : 0) + (moments ? 1 : 0) + (list ? 1 : 0) != 1) {
    recipe.fail(R"(needs either "uniform": [low, high] or "normal": [mean, standard deviation])"
                R"( or "among": [values])");
  }
  Draws draws(recipe["seed"].integer());
  Array array = Array::zeros(dtype, shape);
  if (range) {
    fill_uniform(array, *range, draws);
  } else if (moments) {
    fill_normal(array, *moments, draws);
  } else {
    fill_among(array, *list, draws);
  }
  if (const auto last = recipe.find("last")) {
    overwrite_end(array, *last);
  }
  return array;
}

}  // namespace assay::harness
