#include "perf/benchmarks/work.hpp"

#include <algorithm>

namespace assay::perf {
namespace {

using namespace harness;

double elements(const Array& array) { return static_cast<double>(array.size()); }

/// Every weight matrix meets every row of the input once.
double recurrent_products(const Case& test) {
  const auto& input = test.arg<Operand>("input");
  double weights = 0;
  for (const Named<const Operand>& tensor : operands_of(test)) {
    const bool is_weight = tensor.name.starts_with("w_") || tensor.name.ends_with(']');
    weights += is_weight && tensor.operand->rank() == 2 ? elements(*tensor.operand) : 0;
  }
  const std::int64_t width = input.shape.empty() ? 1 : input.shape.back();
  return weights * elements(input) / std::max(static_cast<double>(width), 1.0);
}

double forward_products(const Case& test, const Array& result) {
  if (test.signature().has(Trait::recurrent)) {
    return recurrent_products(test);
  }
  const auto tensor = [&](const std::string& name) -> const Array& {
    return name == "result" ? result : test.arg<Operand>(name);
  };
  double products = 0;
  for (const Field& term : test.signature().about(Trait::products)) {
    const Shape& shape = tensor(term["of"].text()).shape;
    const auto place = [&](const std::optional<Field>& dim) {
      const std::int64_t given = dim ? dim->integer() : std::ssize(shape);
      return (given < 0 ? shape.end() : shape.begin()) + given;
    };
    const Shape dims(place(term["start"]), place(term.find("stop")));
    products += elements(tensor(term["each"].text())) * static_cast<double>(element_count(dims));
  }
  return products;
}

}  // namespace

double bytes_of(const Case& test, const Outcome& outcome) {
  if (test.signature().has(Trait::view)) {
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
