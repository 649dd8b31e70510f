#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/catalogue/traits.hpp"
#include "harness/support/field.hpp"
#include "harness/tensor/dtype.hpp"

namespace assay::harness {

enum class Type : std::uint8_t {
  tensor,
  rnn_params,
  other_handle,
  i32,
  i64,
  u64,
  f32,
  f64,
  flag,
  dtype,
  device,
  bytes,
  cstr,
};

enum class Extent : std::uint8_t {
  single,
  /// A pointer, and its length as the next C argument.
  with_length,
  /// A pointer whose length is the parameter `length_param`.
  counted,
  /// A pointer to `fixed_length` items.
  fixed,
  /// A pointer whose length follows from the other arguments.
  implied,
};

/// A parameter or a result of a function of the C ABI.
struct Param {
  std::string_view name;
  Type type;
  Extent extent;
  std::string_view length_param;
  int fixed_length;
  bool optional;
  bool modified;
  /// The call changes the tensor's `.grad`.
  bool grad_modified;
  /// A buffer of the caller's, which the call fills.
  bool out;
  /// Cases leave out counts, devices and buffers: the harness supplies those.
  bool in_case;
  bool differentiable;

  [[nodiscard]] bool is_list() const { return extent != Extent::single; }
  /// Whether a case gives this parameter as a tensor or as a list of tensors.
  [[nodiscard]] bool holds_tensors() const {
    return type == Type::tensor || type == Type::rnn_params || type == Type::bytes;
  }
};

enum class Kind : std::uint8_t { op, random, runtime };

/// An op of the catalogue, or a function of the runtime.
struct Signature {
  std::string_view name;
  std::string_view family;
  Kind kind;
  std::vector<Param> params;
  std::vector<Param> results;
  std::vector<DType> dtypes;
  /// The parameter whose dtype counts as the dtype of a call.
  std::string_view dtype_param;
  /// The kinds of host transfer that a call on a device may make.
  std::vector<std::string> transfers;
  /// For people. No suite reads it.
  std::string_view meaning;
  /// Each with its arguments.
  std::map<Trait, std::vector<Field>> traits;
  /// The whole entry, with what only the generators read.
  Field declaration;

  [[nodiscard]] bool has(Trait trait) const { return traits.contains(trait); }
  /// The arguments of a trait. None if the op lacks it.
  [[nodiscard]] std::span<const Field> about(Trait trait) const;
  [[nodiscard]] bool supports(DType dtype) const;
  [[nodiscard]] bool differentiable() const;
  /// Null if there is none of that name.
  [[nodiscard]] const Param* find_param(std::string_view param_name) const;
};

/// Every function, ordered by family. The first call reads the catalogue.
std::span<const Signature> signatures();

/// Throws an Error that suggests the nearest name.
const Signature& signature_of(std::string_view name);

/// The candidate with the smallest edit distance from `name`.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace assay::harness
