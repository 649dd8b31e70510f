// The device has a kernel wherever the CPU has one: the CPU's, run on lent memory.

#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/record_function.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "sim/device.hpp"
#include "sim/loan.hpp"
#include "sim/values.hpp"

namespace assay::sim {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

/// How the CPU's kernels word the checks of values that CUDA's make with device-side asserts.
constexpr std::array<std::string_view, 8> kAssertPhrases = {"is out of bounds",
                                                            "index out of range in self",
                                                            "out of DATA bounds",
                                                            "not in the valid range",
                                                            "idx < num_embeddings",
                                                            "should be between 0 and 1",
                                                            "probability tensor contains",
                                                            "invalid multinomial distribution"};

/// What happens inside a kernel is hidden from observers, autograd and autocast.
struct InsideKernel {
  InsideKernel() { check_alive(); }

  at::DisableRecordFunctionGuard unobserved;
  at::AutoDispatchBelowADInplaceOrView undifferentiated;
  c10::impl::ExcludeDispatchKeyGuard uncast{c10::autocast_dispatch_keyset};
};

/// CUDA reads two kinds of argument from the host: a single 0-d tensor, and the indices of `index`
/// and `index_put`, which are the only lists of optional tensors.
bool may_be_on_host(const c10::Argument& parameter, const c10::IValue& argument) {
  const bool written = parameter.alias_info() != nullptr && parameter.alias_info()->isWrite();
  const bool scalar = argument.isTensor() && argument.toTensor().dim() == 0;
  return (scalar && !written) || argument.isOptionalTensorList();
}

void lend_arguments(const c10::OperatorHandle& op, std::span<c10::IValue> arguments, Loan& loan) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& parameter = op.schema().arguments()[i];
    const bool host_allowed = may_be_on_host(parameter, arguments[i]);
    replace_tensors(arguments[i], [&](const Tensor& t) {
      TORCH_CHECK(t.is_privateuseone() || (t.is_cpu() && host_allowed),
                  "expected all tensors to be on the same device, ", kDevice, ", but ",
                  parameter.name(), " of ", op.schema().name(), " is on ", t.device());
      return loan.lend(t);
    });
    if (arguments[i].isDevice()) {
      arguments[i] = c10::Device(c10::kCPU);
    }
  }
}

void run_cpu_kernel(const c10::OperatorHandle& op, c10::Stack* stack) {
  const InsideKernel inside;
  Loan loan;
  lend_arguments(op, arguments_of(op, *stack), loan);
  try {
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  } catch (const c10::Error& error) {
    const auto said = [&](std::string_view phrase) {
      return error.msg().find(phrase) != std::string::npos;
    };
    if (std::ranges::any_of(kAssertPhrases, said)) {
      lose_device(op.schema().name() + ": " + error.msg());
      check_alive();
    }
    throw;
  }
  loan.settle();
  for (c10::IValue& result : results_of(op, *stack)) {
    replace_tensors(result, [&](const Tensor& t) { return loan.to_device(t); });
  }
}

Tensor copy_from(const Tensor& source, const Tensor& destination, bool /*non_blocking*/) {
  const InsideKernel inside;
  Loan loan;
  loan.lend(destination).copy_(loan.lend(source));
  return destination;
}

Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, allocator(),
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   c10::dtype_or_default(dtype), format);
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                     std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, allocator(),
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           c10::dtype_or_default(dtype));
}

std::vector<Tensor> split_gates(const Tensor& gates, const OptionalTensor& bias, int64_t count) {
  return (bias && bias->defined() ? gates + *bias : gates).chunk(count, 1);
}

// libtorch calls these two on every accelerator, and has them for CUDA only. Their last result is a
// workspace for CUDA's backward kernel; autograd differentiates these instead.

std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& from_input, const Tensor& from_hidden,
                                             const Tensor& cell, const OptionalTensor& input_bias,
                                             const OptionalTensor& hidden_bias) {
  const auto x = split_gates(from_input, input_bias, 4);
  const auto h = split_gates(from_hidden, hidden_bias, 4);
  const Tensor admit = (x[0] + h[0]).sigmoid();
  const Tensor keep = (x[1] + h[1]).sigmoid();
  const Tensor candidate = (x[2] + h[2]).tanh();
  const Tensor emit = (x[3] + h[3]).sigmoid();
  const Tensor next_cell = keep * cell + admit * candidate;
  return {emit * next_cell.tanh(), next_cell, cell.new_empty({0})};
}

std::tuple<Tensor, Tensor> gru_cell(const Tensor& from_input, const Tensor& from_hidden,
                                    const Tensor& hidden, const OptionalTensor& input_bias,
                                    const OptionalTensor& hidden_bias) {
  const auto x = split_gates(from_input, input_bias, 3);
  const auto h = split_gates(from_hidden, hidden_bias, 3);
  const Tensor reset = (x[0] + h[0]).sigmoid();
  const Tensor keep = (x[1] + h[1]).sigmoid();
  const Tensor candidate = (x[2] + reset * h[2]).tanh();
  return {candidate + keep * (hidden - candidate), hidden.new_empty({0})};
}

/// Convolutions choose among the CPU's kernels by device, so they are lent whole.
bool runs_on_cpu(const c10::OperatorHandle& op) {
  const std::string& name = op.operator_name().name;
  const bool convolves = name == "aten::convolution" || name == "aten::convolution_backward";
  return name.starts_with("aten::") &&
         (convolves || op.hasKernelForDispatchKey(c10::DispatchKey::CPU));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("_copy_from", copy_from);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const c10::OperatorHandle op = *dispatcher.findOp(name);
    if (runs_on_cpu(op) && !op.hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1)) {
      library.impl(c10::toString(name).c_str(),
                   torch::CppFunction::makeFromBoxedFunction<run_cpu_kernel>());
    }
  }
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("_thnn_fused_lstm_cell", lstm_cell);
  library.impl("_thnn_fused_gru_cell", gru_cell);
}

}  // namespace assay::sim
