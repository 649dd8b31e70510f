#include "harness/c_worker/call.hpp"

#include <algorithm>
#include <array>

namespace assay::harness {
namespace {

using Role = Call::Origin::Role;

struct PointerAndLength {
  const void* pointer;
  std::int64_t length;
};

PointerAndLength list_of(const CValue& value) {
  const auto extract = []<class Held>(const Held& held) -> PointerAndLength {
    if constexpr (std::is_same_v<Held, Slot>) {
      throw std::logic_error("a list parameter was given a single value");
    } else {
      return {never_null(held.data()), std::ssize(held)};
    }
  };
  return std::visit(extract, value);
}

/// The length of the lists that the parameter `count` counts.
std::int64_t counted_length(const Signature& function, std::string_view count,
                            const CValues& values) {
  const auto list = std::ranges::find(function.params, count, &Param::length_param);
  return list_of(values.at(list->name)).length;
}

}  // namespace

Call::Call(const Tensors& tensors, const Signature& function, const CValues& values)
    : tensors_(&tensors), function_(&function) {
  for (const Param& param : function.params) {
    if (param.in_case) {
      push_argument(param, values.at(param.name));
    } else {
      push_supplied(param, values);
    }
  }
  for (const Param& result : function.results) {
    push_result(result);
  }
}

void Call::push(const Param& param, Role role, Slot slot) {
  slots_.push_back(slot);
  origins_.push_back({&param, role});
}

void Call::push_argument(const Param& param, const CValue& value) {
  if (!param.is_list()) {
    push(param, Role::value, std::get<Slot>(value));
    return;
  }
  const auto [pointer, length] = list_of(value);
  push(param, Role::pointer, pointer);
  if (param.extent == Extent::with_length) {
    push(param, Role::length, length);
  }
}

void Call::push_supplied(const Param& param, const CValues& values) {
  if (param.type == Type::device) {
    push(param, Role::device_type, static_cast<std::int64_t>(tensors_->device().type));
    push(param, Role::device_index, std::int64_t{tensors_->device().index});
  } else if (param.out) {
    Receiver& receiver = receivers_.emplace_back(&param, Receiver{}).second;
    receiver.tensors.resize(counted_length(*function_, param.length_param, values));
    push(param, Role::pointer, never_null(receiver.tensors.data()));
  } else {
    push(param, Role::length, counted_length(*function_, param.name, values));
  }
}

void Call::push_result(const Param& result) {
  Receiver& receiver = receivers_.emplace_back(&result, Receiver{}).second;
  if (result.is_list()) {
    push(result, Role::result, static_cast<const void*>(&receiver.items));
    push(result, Role::result, &receiver.integer);
  } else if (result.type == Type::tensor) {
    push(result, Role::result, static_cast<const void*>(receiver.tensors.data()));
  } else if (result.type == Type::f64) {
    push(result, Role::result, &receiver.real);
  } else {
    push(result, Role::result, &receiver.integer);
  }
}

std::vector<CallResult> Call::run() {
  const Library& library = tensors_->library();
  const Slot message = library.invoke(function_->name, slots_);
  library.raise(static_cast<const char*>(std::get<const void*>(message)));
  std::vector<CallResult> results;
  for (auto& [result, receiver] : receivers_) {
    collect(*result, receiver, results);
  }
  return results;
}

void Call::collect(const Param& result, Receiver& receiver,
                   std::vector<CallResult>& results) const {
  if (result.type != Type::tensor) {
    const bool is_real = result.type == Type::f64;
    const std::array value = {is_real ? receiver.real : receiver.integer};
    results.push_back(
        {std::string(result.name), Array::of(is_real ? DType::f64 : DType::i32, {}, value)});
    return;
  }
  if (result.is_list() && !result.out) {
    receiver.tensors.assign(receiver.items, receiver.items + receiver.integer);
    tensors_->library().get (&Api::free_string)(reinterpret_cast<char*>(receiver.items));
  }
  for (std::size_t index = 0; index < receiver.tensors.size(); ++index) {
    if (receiver.tensors[index] != nullptr) {
      results.push_back(
          {result.is_list() ? entry_name(result.name, index) : std::string(result.name),
           tensors_->own(receiver.tensors[index])});
    }
  }
}

}  // namespace assay::harness
