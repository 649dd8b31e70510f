#include "property/laws/batch_dims.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/case/facts.hpp"

namespace assay::property::laws {
namespace {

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

}  // namespace

bool can_have_batch(const Signature& op) {
  return op.has(Trait::batch) || picks_dims(op) != nullptr;
}

std::optional<BatchDims> batch_dims(const Case& call) {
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

}  // namespace assay::property::laws
