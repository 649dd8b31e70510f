#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "harness/catalogue/signature.hpp"
#include "harness/tensor/array.hpp"
#include "harness/tensor/layout.hpp"

namespace assay::harness {

enum class Direction : std::uint8_t { forward, backward, second };

inline constexpr std::array kAllDirections = {Direction::forward, Direction::backward,
                                              Direction::second};

std::string_view name_of(Direction direction);

/// The furthest that the op is differentiated in this dtype. Second derivatives take f32 or f64.
Direction last_direction(const Signature& op, DType dtype);

/// A tensor argument.
struct Operand : Array {
  /// Given a layout, the tensor is a view into a larger storage, with guard values in the gaps.
  std::optional<Layout> layout;
  /// The `.grad` that the tensor has before the call, in the same layout.
  std::optional<Array> grad;
  /// The name of an earlier tensor of the call, if this is that same tensor passed again.
  std::string same_as;
  /// The name of an earlier tensor that the call writes to, if this is another view of its storage.
  std::string within;
  /// No gradient is wanted for it.
  bool frozen = false;
  /// What its gradient is multiplied by and summed, to be differentiated again.
  std::optional<Array> tangent;

  bool operator==(const Operand&) const = default;
};

using Absent = std::monostate;
using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
using Operands = std::vector<Operand>;

/// Flags and dtype codes are integers. `rnn_params` are Operands, and raw bytes an Operand.
using Value = std::variant<Absent, std::int64_t, double, Integers, Reals, Operand, Operands>;
using Arguments = std::map<std::string, Value, std::less<>>;

/// The number of entries, if the value is a list.
std::optional<std::size_t> list_size(const Value& value);

/// The tensors that a Value holds: none, one, or those of a list.
template <class AnyValue>
auto operands_in(AnyValue& value) {
  auto* one = std::get_if<Operand>(&value);
  auto* list = std::get_if<Operands>(&value);
  return list != nullptr ? std::span(*list) : std::span(one, one == nullptr ? 0 : 1);
}

/// Makes a call huge. These arguments are repeated `count` times along their first dim, and each
/// row of a result is read from another of its copies.
struct Copies {
  std::int64_t count = 1;
  std::vector<std::string> arguments;

  /// Where each of a result's `rows` is read. They crowd towards the end.
  [[nodiscard]] Integers picks(std::int64_t rows) const;

  bool operator==(const Copies&) const = default;
};

/// One call of an op, or a trajectory of calls, with nothing that depends on the subject.
struct Case {
  std::string op;
  Arguments args;
  /// Gradients of the leading outputs. If there are any, the inputs' gradients are judged too.
  Operands upstream;
  /// Further calls. Each replaces the arguments that it names and keeps the state of the others.
  std::vector<Arguments> then;
  /// For each entry of the list arguments, the first call that it takes part in. Empty: the first.
  Integers joins;
  int threads = 1;
  /// For `manual_seed`, before the call of a random op.
  std::optional<std::int64_t> seed;
  std::optional<Copies> copies;

  [[nodiscard]] const Signature& signature() const { return signature_of(op); }
  /// The dtype of the signature's `dtype_param`; f32 where that is an empty list.
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Direction direction() const;

  template <class T>
  [[nodiscard]] const T& arg(const std::string& name) const {
    return std::get<T>(args.at(name));
  }

  bool operator==(const Case&) const = default;
};

/// Calls `visit(name, value)` for the arguments of every call of a Case.
template <class AnyCase, class Visit>
void for_each_argument(AnyCase& test, Visit visit) {
  for (std::size_t call = 0; call <= test.then.size(); ++call) {
    for (auto& [name, value] : call == 0 ? test.args : test.then[call - 1]) {
      visit(name, value);
    }
  }
}

/// "params[2]".
std::string entry_name(std::string_view list, std::size_t index);

/// A tensor of a case, under the name by which outputs and messages know it.
template <class T>
struct Named {
  std::string name;
  /// Null for an upstream gradient.
  const Param* param;
  T* operand;
};

/// The tensors of the first call in the signature's order, then the upstream gradients.
std::vector<Named<const Operand>> operands_of(const Case& test);
std::vector<Named<Operand>> operands_of(Case& test);

Case without_layouts(Case test);

/// The case with no more than `direction` to do.
Case up_to(Direction direction, Case test);

/// Whether a case with upstream gradients asks for the gradient of this tensor.
bool wants_gradient(const Param& param, const Operand& operand);

/// Whether a tensor that the call reads lies `within` one that it writes to.
bool has_overlap(const Case& test);

std::int64_t input_elements(const Case& test);

/// "t[2,17]  dim=0  index[2,16] strides (1,0)".
std::string describe_arguments(const Case& test);

}  // namespace assay::harness
