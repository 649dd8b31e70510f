#pragma once

/// Moves values between tensors and C++ containers.

#include <assay/functions.hpp>
#include <cmath>
#include <limits>
#include <ranges>
#include <string>
#include <utility>

namespace assay::inline ASSAY_API_MODE {

/// A copy of row-major host values, in the dtype of their C++ type.
template <std::ranges::contiguous_range Range>
  requires Element<std::ranges::range_value_t<Range>>
Tensor from_values(const Range& values, Span<std::int64_t> shape, Device device = {}) {
  double needed = 1;  // A double cannot overflow into a count that matches.
  for (const std::int64_t size : shape) {
    needed *= static_cast<double>(size);
  }
  if (needed != static_cast<double>(std::ranges::size(values))) {
    std::string sizes;
    for (const std::int64_t size : shape) {
      sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
    }
    throw Error("[from_values] expected values that fill the shape [" + sizes + "] but received " +
                std::to_string(std::ranges::size(values)));
  }
  constexpr DType kDType = dtype_of<std::ranges::range_value_t<Range>>();
  return std::ranges::empty(values) ? zeros(shape, kDType, device)
                                    : from_blob(std::ranges::data(values), shape, kDType, device);
}

template <Element T>
Tensor from_values(std::initializer_list<T> values, Span<std::int64_t> shape, Device device = {}) {
  return from_values(std::span(values), shape, device);
}

/// A one-dimensional copy of host values, on the CPU.
template <std::ranges::contiguous_range Range>
  requires Element<std::ranges::range_value_t<Range>>
Tensor from_values(const Range& values) {
  return from_values(values, {std::ranges::ssize(values)});
}

template <Element T>
Tensor from_values(std::initializer_list<T> values) {
  return from_values(std::span(values));
}

namespace detail {

/// Whether `static_cast<To>(value)` is defined and keeps the whole part of the value.
template <class To, Element From>
bool fits(From value) {
  if constexpr (std::floating_point<To> || std::same_as<To, bool>) {
    return true;
  } else if constexpr (std::integral<From>) {
    return std::in_range<To>(value);
  } else {
    const double whole = std::trunc(static_cast<double>(value));
    return whole >= static_cast<double>(std::numeric_limits<To>::min()) &&
           whole < std::ldexp(1.0, std::numeric_limits<To>::digits);
  }
}

/// Reads a tensor whose dtype is that of `From`.
template <class To, Element From>
std::vector<To> read(const Tensor& tensor) {
  std::vector<From> stored(static_cast<std::size_t>(tensor.numel()));
  if (!stored.empty()) {
    tensor.copy_data(std::as_writable_bytes(std::span(stored)));
  }
  if constexpr (std::same_as<To, From>) {
    return stored;
  } else {
    std::vector<To> converted;
    converted.reserve(stored.size());
    for (const From value : stored) {
      if (!fits<To>(value)) {
        throw Error("[to_vector] expected values that the integer type can hold but received " +
                    std::to_string(value));
      }
      converted.push_back(static_cast<To>(value));
    }
    return converted;
  }
}

}  // namespace detail

template <class T>
  requires std::is_arithmetic_v<T>
std::vector<T> Tensor::to_vector() const {
  switch (dtype()) {
    case DType::i32:
      return detail::read<T, std::int32_t>(*this);
    case DType::u8:
    case DType::i8:
    case DType::boolean:
      return detail::read<T, std::int32_t>(to(DType::i32));
    case DType::i64:
      return detail::read<T, std::int64_t>(*this);
    case DType::f32:
      return detail::read<T, float>(*this);
    case DType::f64:
      return detail::read<T, double>(*this);
    case DType::f16:
    case DType::bf16:
    case DType::f8e5m2:
    case DType::f8e4m3:
      return detail::read<T, float>(to(DType::f32));
  }
  throw Error("[to_vector] expected a known dtype but received code " +
              std::to_string(static_cast<int>(dtype())));
}

template <class T>
  requires std::is_arithmetic_v<T>
T Tensor::item() const {
  if (numel() != 1) {
    throw Error("[item] expected one element but received " + std::to_string(numel()));
  }
  return to_vector<T>().front();
}

inline std::vector<std::int64_t> Tensor::shape() const {
  std::vector<std::int64_t> sizes(static_cast<std::size_t>(ndim()));
  for (int dim = 0; std::cmp_less(dim, sizes.size()); ++dim) {
    sizes[dim] = shape(dim);
  }
  return sizes;
}

inline std::vector<std::int64_t> Tensor::strides() const {
  std::vector<std::int64_t> steps(static_cast<std::size_t>(ndim()));
  for (int dim = 0; std::cmp_less(dim, steps.size()); ++dim) {
    steps[dim] = stride(dim);
  }
  return steps;
}

inline Device Tensor::device() const { return {device_type(), device_index()}; }

}  // namespace assay::inline ASSAY_API_MODE
