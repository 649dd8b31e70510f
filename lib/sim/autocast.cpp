// Autocast with CUDA's policies, for the ops that libtorch's own header lists under each.

#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include <initializer_list>
#include <string>

#include "sim/values.hpp"

namespace assay::sim {
namespace {

using at::Tensor;

constexpr c10::DeviceType kType = c10::DeviceType::PrivateUse1;

using Arguments = std::span<c10::IValue>;
using Policy = void (*)(const c10::FunctionSchema& schema, Arguments arguments);

void cast_all(Arguments arguments, at::ScalarType dtype) {
  for (c10::IValue& argument : arguments) {
    replace_tensors(argument,
                    [&](const Tensor& t) { return at::autocast::cached_cast(dtype, t, kType); });
  }
}

void to_half(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::autocast::get_autocast_dtype(kType));
}

void to_f32(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::kFloat);
}

void to_f32_unless_told(const c10::FunctionSchema& schema, Arguments arguments) {
  c10::IValue& dtype = arguments[*schema.argumentIndexWithName("dtype")];
  if (dtype.isNone() && at::autocast::is_eligible(arguments[0].toTensor(), kType)) {
    dtype = at::kFloat;
  }
}

void to_widest(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  at::ScalarType widest = at::autocast::get_autocast_dtype(kType);
  for (c10::IValue& argument : arguments) {
    replace_tensors(argument, [&](const Tensor& t) {
      widest = at::autocast::prioritize(widest, t, kType);
      return t;
    });
  }
  cast_all(arguments, widest);
}

void refuse(const c10::FunctionSchema& schema, Arguments /*arguments*/) {
  TORCH_CHECK(false, schema.name(), " is unsafe to autocast; use the loss that takes logits");
}

template <Policy kPolicy>
void cast_and_call(const c10::OperatorHandle& op, c10::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard uncast(c10::DispatchKey::AutocastPrivateUse1);
  kPolicy(op.schema(), arguments_of(op, *stack));
  op.callBoxed(stack);
}

struct OpName {
  std::string name;
  std::string overload;
};

template <Policy kPolicy>
void apply(torch::Library& library, std::initializer_list<OpName> ops) {
  for (const auto& [name, overload] : ops) {
    library.impl(c10::str(name, overload.empty() ? "" : ".", overload).c_str(),
                 torch::CppFunction::makeFromBoxedFunction<cast_and_call<kPolicy>>());
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

#define ASSAY_OP_NAME(name, ...) {#name, #__VA_ARGS__},

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
  apply<to_half>(library, {AT_FORALL_LOWER_PRECISION_FP(ASSAY_OP_NAME)});
  apply<to_f32>(library, {AT_FORALL_FP32(ASSAY_OP_NAME)});
  apply<to_f32_unless_told>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(ASSAY_OP_NAME)});
  apply<to_widest>(library, {AT_FORALL_PROMOTE(ASSAY_OP_NAME)});
  apply<refuse>(library, {{"binary_cross_entropy", ""}});
}

}  // namespace assay::sim
