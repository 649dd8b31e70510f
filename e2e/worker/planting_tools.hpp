#pragma once

/// What planted faults are written with. A table holds plain functions, so their state is global.

#include <assay/assay.hpp>
#include <vector>

#include "e2e/worker/replacing.hpp"

namespace assay::e2e::fault {

using Plant = void (*)(Api& api);

/// The table as it was before the planted fault.
inline Api honest;
/// Tensors that a planted fault holds until the run ends.
inline std::vector<Tensor> hoard;

/// The value of `t` with a gradient of zeros, so that its sources still get one.
inline Tensor without_gradient(const Tensor& t) { return t.detach() + t * 0; }

/// The value of `value` with the gradient of `carrier`.
inline Tensor with_gradient_of(const Tensor& carrier, const Tensor& value) {
  return value.detach() + (carrier - carrier.detach());
}

/// Makes a function of one tensor and any settings see `Change()(tensor)` instead.
template <auto Member, class Change>
Plant changing_input(Change /*change*/) {
  return [](Api& api) {
    api.*Member = [](AssayTensor input, auto... rest) {
      return (honest.*Member)(Change()(borrow(input)).handle(), rest...);
    };
  };
}

/// Replaces a function from one tensor to another.
template <auto Member, class Function>
Plant replacing(Function /*function*/) {
  return [](Api& api) {
    api.*Member = [](AssayTensor input, AssayTensor* result) {
      return give(Function()(borrow(input)), result);
    };
  };
}

/// Calls the honest version of a function whose one result is a tensor.
template <class Function, class... Args>
Tensor honestly(Function Api::* function, Args... args) {
  AssayTensor result = nullptr;
  detail::throw_if_message((honest.*function)(args..., &result));
  return Tensor(result);
}

/// The host's copy bypasses the C++ header, as one inside an op would: only the observer sees it.
inline Tensor through_host(const Tensor& t) {
  AssayTensor on_host = nullptr;
  detail::throw_if_message(honest.to_device(t.handle(), ASSAY_CPU, 0, &on_host));
  const auto [type, index] = t.device();
  Tensor back = honestly(&Api::to_device, on_host, static_cast<int>(type), index);
  honest.free_tensor(on_host);
  return back;
}

struct AttentionCall {
  Tensor query;
  Tensor key;
  Tensor value;
  int is_causal;
  double scale;
};

template <class Edit>
char* edited_attention(AssayTensor query, AssayTensor key, AssayTensor value, AssayTensor mask,
                       double dropout, int is_causal, double scale, AssayTensor* result) {
  AttentionCall call{borrow(query), borrow(key), borrow(value), is_causal, scale};
  Edit()(call);
  return honest.scaled_dot_product_attention(call.query.handle(), call.key.handle(),
                                             call.value.handle(), mask, dropout, call.is_causal,
                                             call.scale, result);
}

/// Lets `Edit()(call)` change the arguments of attention.
template <class Edit>
Plant editing_attention(Edit /*edit*/) {
  return [](Api& api) { api.scaled_dot_product_attention = edited_attention<Edit>; };
}

/// For SGD, the lists of Adam's state are empty.
struct Update {
  std::vector<Tensor> gradients;
  Tensor lr;
  /// Only the first `count` parameters are updated.
  int count;
  double weight_decay;
  AssayTensor found_inf;
  std::vector<Tensor> first_moments;
  std::vector<Tensor> steps;
  double beta2 = 0;
  double eps = 0;
};

template <auto Member, class Edit>
char* edited_adam(const AssayTensor* params, const AssayTensor* grads, const AssayTensor* exp_avgs,
                  const AssayTensor* exp_avg_sqs, const AssayTensor* steps, int count,
                  AssayTensor lr, double beta1, double beta2, double eps, double weight_decay,
                  AssayTensor found_inf) {
  Update update{borrow(grads, count),    borrow(lr),           count, weight_decay, found_inf,
                borrow(exp_avgs, count), borrow(steps, count), beta2, eps};
  Edit()(update);
  return (honest.*Member)(params, grads, exp_avgs, exp_avg_sqs, steps, update.count,
                          update.lr.handle(), beta1, update.beta2, update.eps, update.weight_decay,
                          update.found_inf);
}

template <class Edit>
char* edited_sgd(const AssayTensor* params, const AssayTensor* grads, const AssayTensor* buffers,
                 int buffer_count, int count, AssayTensor lr, double momentum, double weight_decay,
                 AssayTensor found_inf) {
  Update update{borrow(grads, count), borrow(lr), count, weight_decay, found_inf};
  Edit()(update);
  return honest.capturable_sgd_(params, grads, buffers, buffer_count, update.count,
                                update.lr.handle(), momentum, update.weight_decay,
                                update.found_inf);
}

/// Lets `Edit()(update)` change the arguments of every optimizer.
template <class Edit>
Plant editing_update(Edit /*edit*/) {
  return [](Api& api) {
    api.capturable_sgd_ = edited_sgd<Edit>;
    api.capturable_adam_ = edited_adam<&Api::capturable_adam_, Edit>;
    api.capturable_adamw_ = edited_adam<&Api::capturable_adamw_, Edit>;
  };
}

}  // namespace assay::e2e::fault
