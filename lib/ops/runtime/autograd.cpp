#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include <unordered_set>

#include "ops/abi/codes.hpp"
#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/movement/tensor.hpp"

struct AssayAccumulatorOpaque {
  // The kind of smart pointer differs between libtorch versions.
  decltype(torch::autograd::Edge::function) node;
};

struct AssayNoGradGuardOpaque {
  AssayNoGradGuard outer;
  bool was_enabled;
};

struct AssayAutocastGuardOpaque {
  AssayAutocastGuard outer;
  at::DeviceType device_type;
  bool was_enabled;
  at::ScalarType earlier_dtype;
};

namespace assay::ops {
namespace {

/// Tensor::grad without its warning about tensors that are not leaves.
const Tensor& grad_of(const Tensor& t) { return t.unsafeGetTensorImpl()->grad(); }

void check_requires_grad(const Tensor& t) {
  require(t.requires_grad(), "expected t to require grad but received a tensor that does not");
}

// Each guard links to the one that was innermost when it was made.
thread_local AssayNoGradGuard innermost_no_grad = nullptr;
thread_local AssayAutocastGuard innermost_autocast = nullptr;

void check_innermost(const void* guard, const void* innermost) {
  require(guard == innermost,
          "expected guard to be the newest one of this thread but received another");
}

}  // namespace

Tensor set_requires_grad(const Tensor& t, bool requires_grad) {
  if (requires_grad) {
    check_dtype(t, kFloats, "t");
  } else {
    require(t.is_leaf(), "expected t to be a leaf but received a result with history");
  }
  return t.requires_grad_(requires_grad);
}

bool requires_grad(const Tensor& t) { return t.requires_grad(); }
bool is_leaf(const Tensor& t) { return t.is_leaf(); }

void backward(const Tensor& t) {
  require(t.numel() == 1, "expected t to have one element but received shape ", t.sizes());
  check_requires_grad(t);
  t.backward(at::ones_like(t, at::MemoryFormat::Contiguous));
}

void backward_with(const Tensor& t, const Tensor& grad) {
  check_requires_grad(t);
  check_dtype(grad, kFloats, "grad");
  check_shape(grad, t.sizes(), "grad");
  check_device(grad, t.device(), "grad");
  t.backward(workarounds::without_shared_rows(workarounds::rounding_once(grad, t.scalar_type())));
}

std::vector<Tensor> autograd_grad(const Tensor& t, TensorList inputs, bool create_graph) {
  require(t.numel() == 1, "expected t to have one element but received shape ", t.sizes());
  check_requires_grad(t);
  check_not_empty(inputs, "inputs");
  std::vector<Tensor> gradients =
      torch::autograd::grad({t}, inputs.vec(), {at::ones_like(t)}, /*retain_graph=*/create_graph,
                            create_graph, /*allow_unused=*/true);
  for (size_t i = 0; i < inputs.size(); ++i) {
    gradients[i] = gradients[i].defined() ? gradients[i] : at::zeros_like(inputs[i]);
  }
  return gradients;
}

Tensor grad(const Tensor& t) { return grad_of(t); }

void set_grad(const Tensor& t, const Tensor& grad) {
  check_like(grad, t, "grad");
  require(!grad.is_same(t), "expected grad to be another tensor but received t itself");
  t.mutable_grad() = grad;
}

void zero_grad(const Tensor& t) {
  if (grad_of(t).defined()) {
    const at::NoGradGuard no_grad;
    grad_of(t).zero_();
  }
}

void zero_grad_set_to_none(const Tensor& t) {
  if (grad_of(t).defined()) {
    t.mutable_grad().reset();
  }
}

Tensor detach(const Tensor& t) { return t.detach(); }

void detach_(const Tensor& t) {
  require(!t.is_view(), "expected t to own its storage but received a view");
  t.detach_();
}

int64_t autograd_node_count(const Tensor& t) {
  std::unordered_set<const torch::autograd::Node*> seen;
  std::vector<const torch::autograd::Node*> pending{t.grad_fn().get()};
  while (!pending.empty()) {
    const torch::autograd::Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) {
      continue;
    }
    for (const torch::autograd::Edge& edge : node->next_edges()) {
      pending.push_back(edge.function.get());
    }
  }
  return std::ssize(seen);
}

AssayAccumulator ensure_grad_accumulator(const Tensor& t) {
  if (!t.is_leaf() || !t.requires_grad()) {
    return nullptr;
  }
  return new AssayAccumulatorOpaque{torch::autograd::impl::grad_accumulator(t)};
}

void grad_accumulator_delete(AssayAccumulator handle) { delete handle; }

AssayNoGradGuard no_grad_guard_new() {
  innermost_no_grad = new AssayNoGradGuardOpaque{innermost_no_grad, at::GradMode::is_enabled()};
  at::GradMode::set_enabled(false);
  return innermost_no_grad;
}

void no_grad_guard_delete(AssayNoGradGuard guard) {
  if (guard == nullptr) {
    return;
  }
  check_innermost(guard, innermost_no_grad);
  at::GradMode::set_enabled(guard->was_enabled);
  innermost_no_grad = guard->outer;
  delete guard;
}

bool is_grad_enabled() { return at::GradMode::is_enabled(); }

AssayAutocastGuard autocast_guard_new(int64_t device_type, ScalarType dtype) {
  const at::DeviceType type = device_type_from_code(device_type);
  check_dtype(dtype, kF16 | kBf16, "dtype");
  innermost_autocast = new AssayAutocastGuardOpaque{innermost_autocast, type,
                                                    at::autocast::is_autocast_enabled(type),
                                                    at::autocast::get_autocast_dtype(type)};
  at::autocast::set_autocast_enabled(type, true);
  at::autocast::set_autocast_dtype(type, dtype);
  at::autocast::increment_nesting();
  return innermost_autocast;
}

void autocast_guard_delete(AssayAutocastGuard guard) {
  if (guard == nullptr) {
    return;
  }
  check_innermost(guard, innermost_autocast);
  at::autocast::set_autocast_enabled(guard->device_type, guard->was_enabled);
  at::autocast::set_autocast_dtype(guard->device_type, guard->earlier_dtype);
  if (at::autocast::decrement_nesting() == 0) {
    at::autocast::clear_cache();
  }
  innermost_autocast = guard->outer;
  delete guard;
}

bool is_autocast_enabled(int64_t device_type) {
  return at::autocast::is_autocast_enabled(device_type_from_code(device_type));
}

}  // namespace assay::ops
