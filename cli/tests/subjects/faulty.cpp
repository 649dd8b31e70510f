// The op library with four classic mistakes.

#include <algorithm>
#include <cstdint>

#include "next.hpp"

namespace {

/// Applies `second` to the result of `first`. Each is called as `step(tensor, &result)`.
template <class First, class Second>
char* chain(AssayTensor t, AssayTensor* result, First first, Second second) {
  AssayTensor between = nullptr;
  char* error = first(t, &between);
  if (error == nullptr) {
    error = second(between, result);
    assay_free_tensor(between);
  }
  return error;
}

auto plus(double scalar) {
  return [=](AssayTensor t, AssayTensor* result) { return assay_add_scalar(t, scalar, result); };
}

}  // namespace

char* assay_log1p(AssayTensor t, AssayTensor* result) {
  return chain(t, result, plus(1), assay_log);
}

char* assay_expm1(AssayTensor t, AssayTensor* result) {
  return chain(t, result, assay_exp, plus(-1));
}

char* assay_var(AssayTensor t, AssayTensor* result) {
  const auto count = static_cast<double>(std::max<std::int64_t>(assay_numel(t), 1));
  return chain(t, result, next(assay_var, "assay_var"),
               [&](AssayTensor unbiased, AssayTensor* biased) {
                 return assay_mul_scalar(unbiased, (count - 1) / count, biased);
               });
}

char* assay_adam_step(AssayTensor param, AssayTensor grad, AssayTensor exp_avg,
                      AssayTensor exp_avg_sq, double lr, double beta1, double beta2, double eps,
                      double weight_decay, std::int64_t /*step*/) {
  constexpr std::int64_t kStepWithoutCorrection = 1'000'000;
  return next(assay_adam_step, "assay_adam_step")(param, grad, exp_avg, exp_avg_sq, lr, beta1,
                                                  beta2, eps, weight_decay, kStepWithoutCorrection);
}
