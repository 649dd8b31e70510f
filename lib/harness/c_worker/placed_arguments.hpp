#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/c_worker/call.hpp"

namespace assay::harness {

/// The arguments of a case inside the subject, as they stand from one call to the next.
class PlacedArguments {
 public:
  struct Entry {
    std::string name;
    const Param* param;
    /// Shared where the call is given one tensor twice.
    std::shared_ptr<PlacedOperand> placed;
  };

  /// Places the first call's arguments. The case must outlive this.
  PlacedArguments(const Tensors& tensors, const Case& test);

  /// Places the arguments of a later call over those of the same names.
  void replace(const Arguments& args);

  /// Every tensor, in the signature's order.
  [[nodiscard]] std::vector<const Entry*> entries() const;

  /// The arguments of a call, without the list entries that have not joined yet.
  [[nodiscard]] CValues c_values(std::size_t call_index) const;

  /// Whether the case asks for the gradient of this tensor.
  [[nodiscard]] bool wants_gradient(const Entry& entry) const;

 private:
  struct Argument {
    const Value* value;
    std::vector<Entry> tensors;
  };

  void place(const Param& param, const Value& value);
  void place_tensor(std::string name, const Param& param, const Operand& operand);
  void create_rnn_params(const std::vector<Entry>& weights);
  void overwrite(const std::vector<Entry>& weights, bool with_zeros) const;
  [[nodiscard]] CValue c_value(const Param& param, std::size_t call_index) const;

  const Tensors* tensors_;
  const Case* test_;
  std::map<std::string_view, Argument> arguments_;
  Owned<AssayRnnParams> rnn_params_{nullptr, nullptr};
};

}  // namespace assay::harness
