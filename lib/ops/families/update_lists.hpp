#pragma once

// What the optimizers of the families `optim` and `step` share.

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"
#include "ops/types.hpp"

namespace assay::ops {

/// The tensors of an optimizer's update: lists of one length.
struct UpdateLists {
  /// A tensor that the optimizer keeps for each parameter, in that parameter's shape.
  struct State {
    TensorList tensors;
    const char* name;
  };

  TensorList params;
  TensorList grads;
  c10::SmallVector<State, 2> states;

  UpdateLists slice(size_t start, size_t count) const {
    UpdateLists part{params.slice(start, count), grads.slice(start, count), states};
    for (State& state : part.states) {
      state.tensors = state.tensors.slice(start, count);
    }
    return part;
  }
};

inline UpdateLists adam_lists(TensorList params, TensorList grads, TensorList exp_avgs,
                              TensorList exp_avg_sqs) {
  return {params, grads, {{exp_avgs, "exp_avgs"}, {exp_avg_sqs, "exp_avg_sqs"}}};
}

enum class Decay { kL2, kDecoupled };

inline void check_beta(double beta, Name name) {
  require(beta >= 0 && beta < 1, "expected ", name, " to be at least 0 and below 1 but received ",
          beta);
}

inline void check_adam_numbers(double beta1, double beta2, double eps, double weight_decay) {
  check_beta(beta1, "beta1");
  check_beta(beta2, "beta2");
  check_not_negative(eps, "eps");
  check_not_negative(weight_decay, "weight_decay");
}

/// Checks each gradient and state against its parameter. The caller adds its other tensors to the
/// result, and then checks that they are distinct.
inline Destinations checked_destinations(const UpdateLists& lists, bool writes_grads) {
  for (int64_t i = 0; i < std::ssize(lists.params); ++i) {
    check_like(lists.grads[i], lists.params[i], {"grads", i});
    for (const auto& [tensors, name] : lists.states) {
      check_like(tensors[i], lists.params[i], {name, i});
    }
  }
  Destinations destinations;
  destinations.add(lists.params, "params");
  for (const auto& [tensors, name] : lists.states) {
    destinations.add(tensors, name);
  }
  if (writes_grads) {
    destinations.add(lists.grads, "grads");
  } else {
    destinations.add_sources(lists.grads, "grads");
  }
  return destinations;
}

/// The fused kernels leave the versions alone, which would hide an update from a graph in flight.
inline void bump_versions(TensorList tensors) {
  for (const Tensor& t : tensors) {
    t.unsafeGetTensorImpl()->bump_version();
  }
}

/// Of the parameters and the states.
inline void bump_versions(const UpdateLists& lists) {
  bump_versions(lists.params);
  for (const UpdateLists::State& state : lists.states) {
    bump_versions(state.tensors);
  }
}

/// Visits each run of neighbours that share a dtype and a device, as one CUDA call needs them to.
inline void for_each_run(TensorList tensors,
                         c10::function_ref<void(size_t start, size_t count)> visit) {
  size_t start = 0;
  for (size_t end = 1; end <= tensors.size(); ++end) {
    if (end == tensors.size() || tensors[end].dtype() != tensors[start].dtype() ||
        tensors[end].device() != tensors[start].device()) {
      visit(start, end - start);
      start = end;
    }
  }
}

}  // namespace assay::ops
