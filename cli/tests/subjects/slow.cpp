// The op library with one slow op: SLOW_OP names it, and SLOW_PERCENT says by how much.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "next.hpp"

namespace {

using Clock = std::chrono::steady_clock;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Calls the op library's own `Function`, and then spins for a share of the time that it took.
template <auto& Function, class... Args>
char* slowed(std::string_view op, Args... args) {
  static const auto real = next(Function, ("assay_" + std::string(op)).c_str());
  static const double share =
      op == variable("SLOW_OP") ? std::stod(variable("SLOW_PERCENT")) / 100 : 0;
  if (share == 0) {
    return real(args...);
  }
  const Clock::time_point start = Clock::now();
  char* error = real(args...);
  const auto end = start + ((1 + share) * (Clock::now() - start));
  while (Clock::now() < end) {
  }
  return error;
}

}  // namespace

char* assay_mul(AssayTensor a, AssayTensor b, AssayTensor* result) {
  return slowed<assay_mul>("mul", a, b, result);
}

char* assay_matmul(AssayTensor a, AssayTensor b, AssayTensor* result) {
  return slowed<assay_matmul>("matmul", a, b, result);
}

char* assay_exp(AssayTensor t, AssayTensor* result) { return slowed<assay_exp>("exp", t, result); }

char* assay_gelu(AssayTensor t, AssayTensor* result) {
  return slowed<assay_gelu>("gelu", t, result);
}

char* assay_sum(AssayTensor t, AssayTensor* result) { return slowed<assay_sum>("sum", t, result); }

char* assay_softmax(AssayTensor t, int dim, AssayTensor* result) {
  return slowed<assay_softmax>("softmax", t, dim, result);
}

char* assay_gather(AssayTensor t, int dim, AssayTensor index, AssayTensor* result) {
  return slowed<assay_gather>("gather", t, dim, index, result);
}

char* assay_mse_loss(AssayTensor pred, AssayTensor target, std::int64_t reduction,
                     AssayTensor* result) {
  return slowed<assay_mse_loss>("mse_loss", pred, target, reduction, result);
}

char* assay_group_norm(AssayTensor input, std::int64_t num_groups, AssayTensor weight,
                       AssayTensor bias, double eps, AssayTensor* result) {
  return slowed<assay_group_norm>("group_norm", input, num_groups, weight, bias, eps, result);
}

char* assay_conv1d(AssayTensor input, AssayTensor weight, AssayTensor bias, std::int64_t stride,
                   std::int64_t padding, std::int64_t dilation, std::int64_t groups,
                   AssayTensor* result) {
  return slowed<assay_conv1d>("conv1d", input, weight, bias, stride, padding, dilation, groups,
                              result);
}
