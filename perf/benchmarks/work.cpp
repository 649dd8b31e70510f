#include "perf/benchmarks/work.hpp"

#include <algorithm>
#include <array>

namespace assay::perf {
namespace {

using namespace harness;

constexpr std::array<std::string_view, 15> kViews = {
    "reshape", "flatten", "transpose", "permute", "select", "narrow", "squeeze",   "unsqueeze",
    "expand",  "movedim", "diagonal",  "chunk",   "split",  "unbind", "as_strided"};

double elements(const Array& array) { return static_cast<double>(array.size()); }

/// The number of elements behind each index of the first dim.
double row_elements(const Array& array) {
  return elements(array) / static_cast<double>(std::max<std::int64_t>(array.shape.front(), 1));
}

double last_size(const Array& array) {
  return array.shape.empty() ? 1 : static_cast<double>(array.shape.back());
}

/// Every weight matrix meets every row of the input once.
double recurrent_products(const Case& test) {
  const auto& input = test.arg<Operand>("input");
  double weights = 0;
  for (const Named<const Operand>& tensor : operands_of(test)) {
    const bool is_weight = tensor.name.starts_with("w_") || tensor.name.ends_with(']');
    weights += is_weight && tensor.operand->rank() == 2 ? elements(*tensor.operand) : 0;
  }
  return weights * elements(input) / std::max(last_size(input), 1.0);
}

double forward_products(const Case& test, const Array& result) {
  const auto tensor = [&](const char* name) -> const Operand& { return test.arg<Operand>(name); };
  const std::string_view family = test.signature().family;
  if (family == "conv") {
    const Array& spread = test.op.starts_with("conv_transpose") ? tensor("input") : result;
    return elements(spread) * row_elements(tensor("weight"));
  }
  if (family == "rnn") {
    return recurrent_products(test);
  }
  if (test.op == "matmul" || test.op == "addmm") {
    return elements(result) * last_size(tensor(test.op == "matmul" ? "a" : "mat1"));
  }
  if (test.op == "linear" || test.op == "bilinear") {
    return elements(result) * row_elements(tensor("weight"));
  }
  if (test.op == "scaled_dot_product_attention") {
    const auto keys = static_cast<double>(tensor("key").shape.rbegin()[1]);
    return (elements(tensor("query")) + elements(result)) * keys;
  }
  return 0;
}

}  // namespace

double bytes_of(const Case& test, const Outcome& outcome) {
  if (std::ranges::count(kViews, test.op) > 0) {
    return 0;
  }
  std::size_t bytes = 0;
  for (const Named<const Operand>& tensor : operands_of(test)) {
    bytes += tensor.operand->bytes.size();
  }
  for (const Output& output : outcome.outputs) {
    bytes += output.values.bytes.size();
  }
  return static_cast<double>(bytes);
}

double flops_of(const Case& test, const Outcome& outcome) {
  if (outcome.outputs.empty()) {
    return 0;
  }
  // Backward makes two products for each one of forward.
  const double passes = test.upstream.empty() ? 1 : 3;
  return 2 * passes * forward_products(test, outcome.outputs.front().values);
}

}  // namespace assay::perf
