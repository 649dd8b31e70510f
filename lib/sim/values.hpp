#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/ivalue.h>
#include <c10/util/FunctionRef.h>

#include <span>

namespace assay::sim {

/// The arguments of a boxed call, before it.
inline std::span<c10::IValue> arguments_of(const c10::OperatorHandle& op, c10::Stack& stack) {
  return std::span(stack).last(op.schema().arguments().size());
}

/// The results of a boxed call, after it.
inline std::span<c10::IValue> results_of(const c10::OperatorHandle& op, c10::Stack& stack) {
  return std::span(stack).last(op.schema().returns().size());
}

/// Replaces each defined tensor in an argument or a result, which may be a list.
inline void replace_tensors(c10::IValue& value,
                            c10::function_ref<at::Tensor(const at::Tensor&)> replacement) {
  if (value.isTensor() && value.toTensor().defined()) {
    value = replacement(value.toTensor());
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    // The caller may share the list.
    const c10::List<c10::IValue> list = value.toList().copy();
    for (size_t i = 0; i < list.size(); ++i) {
      c10::IValue element = list.get(i);
      replace_tensors(element, replacement);
      list.set(i, std::move(element));
    }
    value = list;
  }
}

}  // namespace assay::sim
