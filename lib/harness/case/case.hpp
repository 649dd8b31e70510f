#pragma once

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

enum class Direction : std::uint8_t { forward, backward };

std::string_view name_of(Direction direction);

/// A tensor argument.
struct Operand : Array {
  /// Given a layout, the tensor is a view into a larger storage, with guard values in the gaps.
  std::optional<Layout> layout;
  /// The `.grad` that the tensor has before the call, in the same layout.
  std::optional<Array> grad;
  /// The name of an earlier tensor of the call, if this is that same tensor passed again.
  std::string same_as;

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

std::int64_t input_elements(const Case& test);

/// "t[2,17]  dim=0  index[2,16] strides (1,0)".
std::string describe_arguments(const Case& test);

}  // namespace assay::harness
