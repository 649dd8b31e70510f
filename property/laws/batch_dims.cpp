#include "property/laws/batch_dims.hpp"

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

using Found = std::optional<BatchDims>;
using Names = std::initializer_list<std::string>;

/// -1 for an absent argument.
std::int64_t rank_of(const Case& call, const std::string& name) {
  const auto value = call.args.find(name);
  const Operand* operand =
      value == call.args.end() ? nullptr : std::get_if<Operand>(&value->second);
  return operand == nullptr ? -1 : operand->rank();
}

/// The samples are along dim 0 of `names`, if the first of those has `least_rank` dims.
Found leading(const Case& call, Names names, std::int64_t least_rank) {
  if (rank_of(call, *names.begin()) < least_rank) {
    return std::nullopt;
  }
  BatchDims dims;
  for (const std::string& name : names) {
    if (rank_of(call, name) > 0) {
      dims.arguments[name] = 0;
    }
  }
  return dims;
}

std::int64_t highest_rank(const Case& call, Names names) {
  std::int64_t rank = 0;
  for (const std::string& name : names) {
    rank = std::max(rank, rank_of(call, name));
  }
  return rank;
}

/// The same for arguments that broadcast together: those that are broadcast are shared.
Found broadcasting(const Case& call, Names names, std::int64_t least_rank) {
  const std::int64_t rank = highest_rank(call, names);
  BatchDims dims;
  for (const std::string& name : names) {
    if (rank >= least_rank && rank_of(call, name) == rank &&
        call.arg<Operand>(name).shape.front() != 1) {
      dims.arguments[name] = 0;
    }
  }
  return dims.arguments.empty() ? Found() : dims;
}

bool is_first_dim(std::int64_t dim, std::int64_t rank) { return dim == 0 || dim == -rank; }

/// For ops that work along `dim` or `dims` of `t`.
Found across_lanes(const Case& call) {
  const std::int64_t rank = rank_of(call, "t");
  const auto is_first = [&](std::int64_t dim) { return is_first_dim(dim, rank); };
  if (call.args.contains("dims")) {
    const auto& dims = call.arg<Integers>("dims");
    return dims.empty() || std::ranges::any_of(dims, is_first) ? Found() : leading(call, {"t"}, 2);
  }
  const std::int64_t dim = is_first(call.arg<std::int64_t>("dim")) ? -1 : 0;
  return rank < 2 ? Found() : BatchDims{{{"t", dim}}, dim, dim};
}

/// Stacks of matrices, or else the rows of the left one.
Found of_matrix_pairs(const Case& call, const std::string& left, const std::string& right) {
  return highest_rank(call, {left, right}) > 2 ? broadcasting(call, {left, right}, 3)
                                               : leading(call, {left}, 2);
}

Found of_linalg(const Case& call) {
  if (call.op == "matmul") {
    return of_matrix_pairs(call, "a", "b");
  }
  if (call.op == "cdist") {
    return of_matrix_pairs(call, "x", "y");
  }
  if (call.op == "addmm") {
    return broadcasting(call, {"mat1", "bias"}, 2);
  }
  if (call.op == "cosine_similarity") {
    const bool sums_batch =
        is_first_dim(call.arg<std::int64_t>("dim"), highest_rank(call, {"a", "b"}));
    return sums_batch ? Found() : broadcasting(call, {"a", "b"}, 2);
  }
  if (call.op == "scaled_dot_product_attention") {
    return broadcasting(call, {"query", "key", "value", "attn_mask"}, 3);
  }
  if (rank_of(call, "bias") > 1) {
    return std::nullopt;
  }
  return call.op == "linear" ? leading(call, {"input"}, 2) : leading(call, {"input1", "input2"}, 2);
}

Found of_loss(const Case& call) {
  if (call.arg<std::int64_t>("reduction") != 0) {
    return std::nullopt;
  }
  if (is_among(call.op, {"cross_entropy_loss", "nll_loss"})) {
    return leading(call, {"pred", "target"}, 2);
  }
  if (call.op != "ctc_loss") {
    return broadcasting(call, {"pred", "target"}, 1);
  }
  if (rank_of(call, "log_probs") != 3 || rank_of(call, "targets") != 2) {
    return std::nullopt;
  }
  return BatchDims{{{"log_probs", 1}, {"targets", 0}, {"input_lengths", 0}, {"target_lengths", 0}}};
}

Found of_rnn(const Case& call) {
  if (call.op.ends_with("_cell")) {
    return leading(call, {"input", "hx", "cx"}, 2);
  }
  const std::int64_t dim = call.arg<std::int64_t>("batch_first") != 0 ? 0 : 1;
  BatchDims dims{{{"input", dim}, {"h_0", 1}}, dim, 1};
  if (call.args.contains("c_0")) {
    dims.arguments["c_0"] = 1;
  }
  return rank_of(call, "input") == 3 ? dims : Found();
}

bool works_along_dims(const Signature& op) {
  return is_among(op.family, {"reduce", "activation", "norm"}) &&
         (op.find_param("dim") != nullptr || op.find_param("dims") != nullptr);
}

}  // namespace

bool can_have_batch(const Signature& op) {
  return works_along_dims(op) ||
         is_among(op.family, {"linalg", "conv", "pool", "spatial", "norm", "rnn", "loss"});
}

std::optional<BatchDims> batch_dims(const Case& call) {
  const std::string_view family = call.signature().family;
  if (works_along_dims(call.signature())) {
    return across_lanes(call);
  }
  if (family == "linalg") {
    return of_linalg(call);
  }
  if (family == "loss") {
    return of_loss(call);
  }
  if (family == "rnn") {
    return of_rnn(call);
  }
  if (family == "conv") {
    return leading(call, {"input"}, rank_of(call, "weight"));
  }
  if (family == "spatial") {
    return leading(call, {"input", "grid"}, call.op == "col2im" ? 3 : 4);
  }
  if (call.op == "batch_norm" && call.arg<std::int64_t>("training") != 0) {
    return std::nullopt;
  }
  // A pool without a batch has its channels there, which are just as independent.
  return leading(call, {"input"}, 2);
}

}  // namespace assay::property::laws
