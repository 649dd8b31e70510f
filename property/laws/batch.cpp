// A sample's results and gradients do not depend on the rest of its batch.

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "property/laws/batch_dims.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

std::int64_t batch_size(const Case& call, const BatchDims& dims) {
  const auto& [name, dim] = *dims.arguments.begin();
  const Shape& shape = call.arg<Operand>(name).shape;
  return dim < std::ssize(shape) ? shape[dim_of(shape, dim)] : 0;
}

bool fits_batch(const Case& call) {
  const std::optional<BatchDims> dims = batch_dims(call);
  return dims && batch_size(call, *dims) > 1;
}

std::int64_t result_dim(const BatchDims& dims, std::size_t index) {
  return index == 0 ? dims.first_result : dims.later_results;
}

Case sample_alone(Case call, const BatchDims& dims, std::int64_t sample) {
  for (const auto& [name, dim] : dims.arguments) {
    call.args[name] = slice(call.arg<Operand>(name), dim, sample);
  }
  for (std::size_t index = 0; index < call.upstream.size(); ++index) {
    call.upstream[index] = slice(call.upstream[index], result_dim(dims, index), sample);
  }
  return call;
}

/// The batch dim of each output that has one: the results, and the gradients of the samples.
std::map<std::string, std::int64_t> output_dims(const Case& call, const BatchDims& dims,
                                                const Outcome& outcome) {
  std::map<std::string, std::int64_t> found;
  const std::span<const Param> results = call.signature().results;
  for (std::size_t index = 0; index < results.size(); ++index) {
    found[std::string(results[index].name)] = result_dim(dims, index);
  }
  for (const auto& [name, dim] : dims.arguments) {
    if (outcome.find(gradient_name(name)) != nullptr) {
      found[gradient_name(name)] = dim;
    }
  }
  return found;
}

void check_batch(LawCheck& check) {
  const Case& test = check.test();
  const BatchDims dims = *batch_dims(test);
  const Outcome own = check.run(test);
  for (const std::int64_t sample : {std::int64_t{0}, batch_size(test, dims) - 1}) {
    const Outcome alone = check.run(sample_alone(test, dims, sample));
    for (const auto& [name, dim] : output_dims(test, dims, own)) {
      const Integers positions = slice_positions(check.output(own, name).shape, dim, sample);
      check.compare(own, {name, check.output(alone, name), positions}, "for the sample alone");
    }
  }
}

}  // namespace

const Law kBatch = {.name = "batch",
                    .applies_to = can_have_batch,
                    .fits = fits_batch,
                    .run = check_batch,
                    .cases = 4};

}  // namespace assay::property::laws
