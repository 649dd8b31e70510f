// The op library with right values that leave the device on their way.

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "next.hpp"

namespace {

constexpr int kHost = 0;

using Handle = std::unique_ptr<AssayTensorOpaque, void (*)(AssayTensor)>;

/// The result of `function(args...)`, which must not fail.
template <class Function, class... Args>
Handle result_of(Function function, Args... args) {
  AssayTensor result = nullptr;
  if (function(args..., &result) != nullptr) {
    std::abort();
  }
  return {result, assay_free_tensor};
}

}  // namespace

/// Computes on the host.
char* assay_exp(AssayTensor t, AssayTensor* result) {
  const Handle input = result_of(assay_to_device, t, kHost, 0);
  const Handle output = result_of(next(assay_exp, "assay_exp"), input.get());
  return assay_to_device(output.get(), assay_device_type(t), assay_device_index(t), result);
}

/// Multiplies by a 1 on the host. That is no transfer, but its gradient has to go back there.
char* assay_sin(AssayTensor t, AssayTensor* result) {
  const Handle one = result_of(assay_ones, nullptr, 0, assay_dtype(t), kHost, 0);
  if (assay_requires_grad(t) == 1) {
    result_of(assay_set_requires_grad, one.get(), 1);
  }
  return assay_mul(result_of(next(assay_sin, "assay_sin"), t).get(), one.get(), result);
}

/// Reads a number.
char* assay_neg(AssayTensor t, AssayTensor* result) {
  int finite = 0;
  char* error = assay_all_finite(t, &finite);
  return error != nullptr ? error : next(assay_neg, "assay_neg")(t, result);
}

/// Waits for a size.
char* assay_floor(AssayTensor t, AssayTensor* result) {
  result_of(assay_nonzero, t);
  return next(assay_floor, "assay_floor")(t, result);
}

/// Waits for the device.
char* assay_ceil(AssayTensor t, AssayTensor* result) {
  char* error = assay_device_synchronize(assay_device_type(t), assay_device_index(t));
  return error != nullptr ? error : next(assay_ceil, "assay_ceil")(t, result);
}

/// Reads a number in an optimizer.
char* assay_adam_step(AssayTensor param, AssayTensor grad, AssayTensor exp_avg,
                      AssayTensor exp_avg_sq, double lr, double beta1, double beta2, double eps,
                      double weight_decay, std::int64_t step) {
  result_of(assay_neg, grad);
  return next(assay_adam_step, "assay_adam_step")(param, grad, exp_avg, exp_avg_sq, lr, beta1,
                                                  beta2, eps, weight_decay, step);
}

/// Leaves its result on the host, where it also makes it.
char* assay_zeros_like(AssayTensor t, AssayTensor* result) {
  std::vector<std::int64_t> shape;
  shape.reserve(assay_ndim(t));
  for (int dim = 0; dim < assay_ndim(t); ++dim) {
    shape.push_back(assay_shape(t, dim));
  }
  return assay_zeros(shape.data(), assay_ndim(t), assay_dtype(t), kHost, 0, result);
}

/// Reads a number in a random op.
char* assay_rand_like(AssayTensor t, AssayTensor* result) {
  result_of(assay_neg, t);
  return next(assay_rand_like, "assay_rand_like")(t, result);
}

const char* assay_observer_report() {
  const bool blind = std::getenv("BLIND_OBSERVER") != nullptr;
  return blind ? "[]" : next(assay_observer_report, "assay_observer_report")();
}
