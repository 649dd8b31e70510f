// A sample's results and gradients do not depend on the rest of its batch.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "harness/case/facts.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

/// Where the independent samples of a call lie.
struct BatchDims {
  /// The dim of each argument that holds samples. The other arguments are shared by all.
  std::map<std::string, std::int64_t> arguments;
  /// The dim of the first result, and that of the later ones.
  std::int64_t first_result = 0;
  std::int64_t later_results = 0;
};

using Found = std::optional<BatchDims>;

/// -1 for an absent argument.
std::int64_t rank_of(const Case& call, const std::string& name) {
  const auto* operand = std::get_if<Operand>(&call.args.at(name));
  return operand == nullptr ? -1 : operand->rank();
}

bool is_first_dim(std::int64_t dim, std::int64_t rank) { return dim == 0 || dim == -rank; }

/// The parameter that picks the dims along which the op works, if it has one.
const Param* picks_dims(const Signature& op) {
  const Param* param = op.find_param(op.declaration["along"].text());
  return param != nullptr && !op.has(Trait::batch) ? param : nullptr;
}

/// The samples of an op that works along some dims lie along another.
Found across_lanes(const Case& call, const Param& picker) {
  const std::string tensor(call.signature().dtype_param);
  const std::int64_t rank = rank_of(call, tensor);
  const auto is_first = [&](std::int64_t dim) { return is_first_dim(dim, rank); };
  if (rank < 2) {
    return std::nullopt;
  }
  if (picker.is_list()) {
    const auto& dims = call.arg<Integers>(std::string(picker.name));
    return dims.empty() || std::ranges::any_of(dims, is_first) ? Found() : BatchDims{{{tensor, 0}}};
  }
  const std::int64_t dim = is_first(call.arg<std::int64_t>(std::string(picker.name))) ? -1 : 0;
  return BatchDims{{{tensor, dim}}, dim, dim};
}

/// `rule` is an argument of the trait `batch`.
Found by_rule(const Case& call, const Field& rule) {
  const bool broadcasts = rule["broadcast"].json().get<bool>();
  const auto arguments =
      rule["arguments"].json().get<std::vector<std::pair<std::string, std::int64_t>>>();
  std::int64_t rank = rank_of(call, arguments.front().first);
  for (const auto& [name, dim] : arguments) {
    rank = broadcasts ? std::max(rank, rank_of(call, name)) : rank;
  }
  const bool works_along_batch =
      call.args.contains("dim") && is_first_dim(call.arg<std::int64_t>("dim"), rank);
  if (rank < rule["rank"].integer() || works_along_batch || !meets(call, rule["where"].items())) {
    return std::nullopt;
  }
  const Integers results = rule["results"].integers();
  BatchDims dims{.first_result = results.front(), .later_results = results.back()};
  for (const auto& [name, dim] : arguments) {
    const std::int64_t own = rank_of(call, name);
    if (broadcasts ? own == rank && call.arg<Operand>(name).shape.front() != 1 : own > 0) {
      dims.arguments[name] = dim;
    }
  }
  return dims.arguments.empty() ? Found() : dims;
}

/// Whether some calls of the op have a batch.
bool can_have_batch(const Signature& op) {
  return op.has(Trait::batch) || picks_dims(op) != nullptr;
}

/// Empty if the call has no batch, or if its samples act on one another.
Found batch_dims(const Case& call) {
  if (const Param* picker = picks_dims(call.signature())) {
    return across_lanes(call, *picker);
  }
  for (const Field& rule : call.signature().about(Trait::batch)) {
    if (Found dims = by_rule(call, rule)) {
      return dims;
    }
  }
  return std::nullopt;
}

std::int64_t batch_size(const Case& call, const BatchDims& dims) {
  const auto& [name, dim] = *dims.arguments.begin();
  const Shape& shape = call.arg<Operand>(name).shape;
  return dim < std::ssize(shape) ? shape[dim_of(shape, dim)] : 0;
}

bool fits_batch(const Case& call) {
  const Found dims = batch_dims(call);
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
