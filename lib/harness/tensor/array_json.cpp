#include "harness/tensor/array_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/tensor/random_fill.hpp"

namespace assay::harness {
namespace {

constexpr std::size_t kHighestRank = 16;
constexpr std::int64_t kMostElements = std::int64_t{1} << 26;

void require_nesting(const Field& field, std::span<const std::int64_t> shape) {
  if (shape.empty()) {
    if (field.json().is_array()) {
      field.fail("is nested deeper than the shape");
    }
    return;
  }
  if (!field.json().is_array() || std::ssize(field.json()) != shape.front()) {
    field.fail_expecting(fmt::format("a list of {}, as in the shape,", shape.front()));
  }
  for (const Field& item : field.items()) {
    require_nesting(item, shape.subspan(1));
  }
}

void read_element(const Field& number, Array& array, std::int64_t index) {
  if (array.dtype == DType::i64) {
    array.set_integer(index, number.integer());
  } else if (array.dtype == DType::boolean && number.json().is_boolean()) {
    array.set_integer(index, number.json().get<bool>() ? 1 : 0);
  } else if (!is_float(array.dtype)) {
    array.set_integer(index,
                      number.integer_in(lowest_integer(array.dtype), highest_integer(array.dtype)));
  } else {
    array.set(index, number.real());
    if (std::isnan(array.real(index)) && !std::isnan(number.real())) {
      number.fail(fmt::format("{} is too large for {}", number.real(), name_of(array.dtype)));
    }
    if (std::isinf(array.real(index)) && std::isfinite(number.real())) {
      number.fail(fmt::format(R"({} is too large for {}; write "inf" if that is meant)",
                              number.real(), name_of(array.dtype)));
    }
  }
}

Array read_numbers(DType dtype, const std::optional<Shape>& shape, const Field& data) {
  if (shape && data.json().is_array() && std::ranges::any_of(data.json(), &Json::is_array)) {
    require_nesting(data, *shape);
  }
  const std::vector<Field> numbers = flatten_numbers(data);
  const std::int64_t given = std::ssize(numbers);
  Array array = Array::zeros(dtype, shape.value_or(Shape{given}));
  const std::int64_t size = array.size();
  if (given > std::max<std::int64_t>(size, 1) || (given == 0 && size > 0)) {
    data.fail(fmt::format("has {} values, but the shape {} holds {}", given,
                          format_shape(array.shape), size));
  }
  for (std::int64_t index = 0; index < std::min(given, size); ++index) {
    read_element(numbers[index], array, index);
  }
  repeat_prefix(array.bytes, given * info(dtype).item_size);
  return array;
}

Array read_bytes(DType dtype, const std::optional<Shape>& shape, const Field& data) {
  Array array{dtype, {}, data.json().get_binary()};
  array.shape = shape.value_or(Shape{array.size()});
  if (array.bytes.size() != element_count(array.shape) * info(dtype).item_size) {
    data.fail(fmt::format("has {} bytes, which does not fit the shape", array.bytes.size()));
  }
  return array;
}

/// The length of a short prefix that, repeated, gives the whole array; else the array's size.
std::int64_t repeating_prefix(const Array& array) {
  constexpr std::int64_t kLongestPeriod = 256;
  const auto item_size = static_cast<std::int64_t>(info(array.dtype).item_size);
  for (std::int64_t period = 1; period <= std::min(kLongestPeriod, array.size() / 4); ++period) {
    if (std::equal(array.bytes.begin() + (period * item_size), array.bytes.end(),
                   array.bytes.begin())) {
      return period;
    }
  }
  return array.size();
}

Json element_to_json(const Array& array, std::int64_t index) {
  if (!is_float(array.dtype)) {
    return array.integer(index);
  }
  // The short form reads better, and is kept where it gives the same element back.
  const double exact = array.real(index);
  const double shortened = std::strtod(array.text(index).c_str(), nullptr);
  return real_to_json(round_to(array.dtype, shortened) == exact ? shortened : exact);
}

}  // namespace

DType dtype_from_json(const Field& field) {
  const std::optional<DType> dtype = dtype_named(field.text());
  if (!dtype) {
    field.fail_expecting("f16, bf16, f32, f64, i32, i64, u8, i8, bool, f8e4m3 or f8e5m2");
  }
  return *dtype;
}

Shape shape_from_json(const Field& field) {
  Shape shape;
  std::int64_t elements = 1;
  for (const Field& size : field.items()) {
    shape.push_back(size.integer_in(0, kMostElements));
    elements *= std::max<std::int64_t>(shape.back(), 1);
    if (elements > kMostElements || shape.size() > kHighestRank) {
      field.fail(
          fmt::format("is past the limit of {} dims and {} elements", kHighestRank, kMostElements));
    }
  }
  return shape;
}

std::vector<Field> flatten_numbers(const Field& field) {
  if (!field.json().is_array()) {
    return {field};
  }
  std::vector<Field> numbers;
  for (const Field& item : field.items()) {
    std::ranges::move(flatten_numbers(item), std::back_inserter(numbers));
  }
  return numbers;
}

Array array_from_json(const Field& field) {
  const DType dtype = dtype_from_json(field["dtype"]);
  std::optional<Shape> shape;
  if (const auto sizes = field.find("shape")) {
    shape = shape_from_json(*sizes);
  }
  const Field data = field["data"];
  if (data.json().is_object()) {
    return random_fill(dtype, shape_from_json(field["shape"]), data);
  }
  return data.json().is_binary() ? read_bytes(dtype, shape, data)
                                 : read_numbers(dtype, shape, data);
}

Json array_to_json(const Array& array, Encoding encoding) {
  Json json;
  json["dtype"] = name_of(array.dtype);
  json["shape"] = array.shape;
  if (encoding == Encoding::binary) {
    json["data"] = Json::binary(array.bytes);
    return json;
  }
  Json& data = json["data"] = Json::array();
  const std::int64_t count = repeating_prefix(array);
  for (std::int64_t index = 0; index < count; ++index) {
    data.push_back(element_to_json(array, index));
  }
  return json;
}

}  // namespace assay::harness
