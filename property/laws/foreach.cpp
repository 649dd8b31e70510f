// A foreach op gives each entry what the op for one tensor gives it.

#include <array>

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

/// The list that the op works on.
const Param& main_list(const Case& call) { return call.signature().params.front(); }

const Operands& entries_of(const Case& call) {
  return call.arg<Operands>(std::string(main_list(call).name));
}

/// The call that does to one entry what the foreach call does to each.
Case single_call(const Case& call, std::size_t index) {
  const Operand& entry = entries_of(call)[index];
  if (call.op == "foreach_add_scalar_") {
    return {"add_scalar", {{"t", entry}, {"scalar", call.args.at("scalar")}}};
  }
  if (call.op == "foreach_mul_scalar_") {
    return {"mul_scalar", {{"t", entry}, {"scalar", call.args.at("scalar")}}};
  }
  if (call.op == "foreach_zero_") {
    return {"zeros_like", {{"t", entry}}};
  }
  if (call.op == "foreach_sqrt_") {
    return {"sqrt", {{"t", entry}}};
  }
  if (call.op == "foreach_norm") {
    return {"norm_p_dim",
            {{"t", Operand{{entry.dtype, {entry.size()}, entry.bytes}}},
             {"p", call.args.at("ord")},
             {"dim", std::int64_t{0}},
             {"keepdim", std::int64_t{0}}}};
  }
  const Operand& other = call.arg<Operands>("b")[index];
  if (call.op == "foreach_lerp_scalar_") {
    return {"lerp", {{"a", entry}, {"b", other}, {"weight", call.args.at("weight")}}};
  }
  // `add` has no alpha.
  const Operand ones{Array::of(other.dtype, other.shape, std::array{1.0})};
  return {"addcmul", {{"t", entry}, {"t1", other}, {"t2", ones}, {"value", call.args.at("alpha")}}};
}

void check_foreach(LawCheck& check) {
  const Case& test = check.test();
  const Outcome own = check.run(test);
  const std::string_view list = main_list(test).modified ? main_list(test).name : "results";
  for (std::size_t index = 0; index < entries_of(test).size(); ++index) {
    const Case single = single_call(test, index);
    const Operand result = check.result_of(single.op, single.args);
    check.compare(own, {entry_name(list, index), converted(result, entries_of(test)[index].dtype)},
                  "from " + single.op);
  }
}

}  // namespace

const Law kForeach = {
    .name = "foreach",
    .applies_to = [](const Signature& op) { return op.family == "foreach"; },
    .fits = [](const Case& call) { return call.then.empty() && !entries_of(call).empty(); },
    .run = check_foreach,
    .cases = 12};

}  // namespace assay::property::laws
