#include "harness/tensor/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "harness/tensor/elements.hpp"

namespace assay::harness {

using elements::load;
using elements::store;

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::string format_shape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

Shape unravel(std::int64_t position, const Shape& shape) {
  Shape coordinates(shape.size());
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    coordinates[dim] = position % shape[dim];
    position /= shape[dim];
  }
  return coordinates;
}

void repeat_prefix(Bytes& bytes, std::size_t period) {
  for (std::size_t filled = period; filled > 0 && filled < bytes.size(); filled *= 2) {
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, bytes.size() - filled));
  }
}

Array Array::zeros(DType dtype, Shape shape) {
  Bytes bytes(element_count(shape) * info(dtype).item_size);
  return {dtype, std::move(shape), std::move(bytes)};
}

Array Array::of(DType dtype, Shape shape, std::span<const double> values) {
  Array array = zeros(dtype, std::move(shape));
  const std::int64_t given = std::min<std::int64_t>(array.size(), std::ssize(values));
  with_writer(array, [&](auto write) {
    for (std::int64_t index = 0; index < given; ++index) {
      write(index, values[index]);
    }
  });
  repeat_prefix(array.bytes, given * info(dtype).item_size);
  return array;
}

std::int64_t Array::size() const {
  return static_cast<std::int64_t>(bytes.size() / info(dtype).item_size);
}

double Array::real(std::int64_t index) const {
  return with_reader(*this, [&](auto read) { return read(index); });
}

std::vector<double> Array::reals() const {
  std::vector<double> values(size());
  for_each_real(*this, [next = values.data()](double value) mutable { *next++ = value; });
  return values;
}

std::int64_t Array::integer(std::int64_t index) const {
  return dtype == DType::i64 ? load<std::int64_t>(bytes.data(), index)
                             : static_cast<std::int64_t>(real(index));
}

std::string Array::text(std::int64_t index) const {
  if (!is_float(dtype)) {
    return fmt::to_string(integer(index));
  }
  const double value = real(index);
  if (std::isnan(value)) {
    return "nan";
  }
  return dtype == DType::f64 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
}

void Array::set(std::int64_t index, double value) {
  with_writer(*this, [&](auto write) { write(index, value); });
}

void Array::set_integer(std::int64_t index, std::int64_t value) {
  if (dtype == DType::i64) {
    store(bytes.data(), index, value);
  } else if (dtype == DType::i32) {
    store(bytes.data(), index, static_cast<std::int32_t>(value));
  } else if (dtype == DType::u8 || dtype == DType::i8) {
    bytes[index] = static_cast<std::uint8_t>(value);
  } else {
    set(index, static_cast<double>(value));
  }
}

void Array::copy_element(std::int64_t index, const Array& source, std::int64_t source_index) {
  if (!is_common(dtype)) {
    bytes[index] = source.bytes[source_index];
  } else if (is_half(dtype)) {
    store(bytes.data(), index, load<std::uint16_t>(source.bytes.data(), source_index));
  } else if (dtype == DType::f32 || dtype == DType::i32) {
    store(bytes.data(), index, load<std::uint32_t>(source.bytes.data(), source_index));
  } else {
    store(bytes.data(), index, load<std::uint64_t>(source.bytes.data(), source_index));
  }
}

}  // namespace assay::harness
