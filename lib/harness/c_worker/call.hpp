#pragma once

#include <deque>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "harness/c_worker/tensors.hpp"

namespace assay::harness {

/// An argument in the form in which a C function takes it. A list holds its own items.
using CValue =
    std::variant<Slot, Integers, Reals, std::vector<AssayTensor>, std::span<const std::uint8_t>>;
using CValues = std::map<std::string_view, CValue>;

struct CallResult {
  std::string name;
  std::variant<TensorHandle, Array> value;
};

/// One call of a C function, laid out by its signature.
class Call {
 public:
  /// What one C parameter stands for.
  struct Origin {
    enum class Role : std::uint8_t { value, pointer, length, device_type, device_index, result };

    const Param* param;
    Role role;
  };

  /// `values` holds the parameters that are `in_case`. It must outlive the call.
  Call(const Tensors& tensors, const Signature& function, const CValues& values);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The C arguments, and what each is. A check of invalid calls may spoil them.
  std::vector<Slot>& slots() { return slots_; }
  [[nodiscard]] const std::vector<Origin>& origins() const { return origins_; }

  /// Calls a function that returns an error message. Throws a Refusal.
  std::vector<CallResult> run();

 private:
  /// Room for one result of any type.
  struct Receiver {
    std::vector<AssayTensor> tensors = {nullptr};
    AssayTensor* items = nullptr;
    int integer = 0;
    double real = 0;
  };

  void push(const Param& param, Origin::Role role, Slot slot);
  void push_argument(const Param& param, const CValue& value);
  void push_supplied(const Param& param, const CValues& values);
  void push_result(const Param& result);
  void collect(const Param& result, Receiver& receiver, std::vector<CallResult>& results) const;

  const Tensors* tensors_;
  const Signature* function_;
  std::vector<Slot> slots_;
  std::vector<Origin> origins_;
  std::deque<std::pair<const Param*, Receiver>> receivers_;
};

}  // namespace assay::harness
