// An in-place op leaves in its tensor what its twin returns, and has its gradients. A foreach op
// gives each entry what its twin gives it.

#include <nlohmann/json.hpp>
#include <ranges>

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

const Field& twin_of(const Signature& op) { return op.about(Trait::twin).front(); }

const Param& main_param(const Case& call) { return call.signature().params.front(); }

/// The argument, or that entry of a list of tensors.
Value entry_of(const Case& call, std::string_view name, std::size_t entry) {
  const Value& value = call.args.find(name)->second;
  const auto* list = std::get_if<Operands>(&value);
  return list == nullptr ? value : (*list)[entry];
}

/// An argument of the twin that the declaration gives as a name or a number.
Value given_argument(const Case& call, const Param& param, const Field& given, std::size_t entry) {
  if (given.json().is_string()) {
    const Value value = entry_of(call, given.text(), entry);
    return param.type == Type::dtype ? static_cast<std::int64_t>(std::get<Operand>(value).dtype)
                                     : value;
  }
  if (!param.holds_tensors()) {
    return param.type == Type::f64 ? Value(given.real()) : Value(given.integer());
  }
  const DType dtype = std::get<Operand>(entry_of(call, main_param(call).name, entry)).dtype;
  return Operand{Array::of(dtype, {}, std::array{given.real()})};
}

Case twin_call(const Case& call, std::size_t entry) {
  const Field& declared = twin_of(call.signature());
  Case twin{.op = declared["op"].text(), .threads = call.threads};
  auto own_params = call.signature().params | std::views::filter(&Param::in_case);
  auto own = own_params.begin();
  for (const Param& param : twin.signature().params) {
    const std::optional<Field> given = declared["arguments"].find(param.name);
    Value value =
        given ? given_argument(call, param, *given, entry) : entry_of(call, own->name, entry);
    if (const auto* t = std::get_if<Operand>(&value); t && declared["flat"].json().get<bool>()) {
      value = Operand{{t->dtype, {t->size()}, t->bytes}};
    }
    twin.args[std::string(param.name)] = std::move(value);
    std::ranges::advance(own, 1, own_params.end());
  }
  return twin;
}

/// For a twin whose parameters are the op's own, in their order.
void compare_gradients(LawCheck& check, const Outcome& own, Case twin, DType result_dtype) {
  twin.upstream = {converted(check.test().upstream.front(), result_dtype)};
  const Outcome other = check.run(twin);
  const std::vector<Param>& params = check.test().signature().params;
  for (std::size_t index = 0; index < params.size(); ++index) {
    if (const Array* gradient = other.find(gradient_name(twin.signature().params[index].name))) {
      check.compare(own, {gradient_name(params[index].name), *gradient}, "out of place");
    }
  }
}

void check_inplace(LawCheck& check) {
  const Case& test = check.test();
  const Outcome own = check.run(test);
  const std::string name(main_param(test).name);
  const Shape& shape = test.arg<Operand>(name).shape;
  const Case twin = twin_call(test, 0);
  const Array result = check.output(check.run(twin), "result");
  const Operand whole = gathered(result, broadcast_positions(result.shape, shape), shape);
  check.compare(own, {name, converted(whole, test.dtype())}, "out of place");
  if (!test.upstream.empty() && twin_of(test.signature())["arguments"].keys().empty()) {
    compare_gradients(check, own, twin, result.dtype);
  }
}

const Operands& entries_of(const Case& call) {
  return call.arg<Operands>(std::string(main_param(call).name));
}

void check_foreach(LawCheck& check) {
  const Case& test = check.test();
  const Outcome own = check.run(test);
  const std::string_view list = main_param(test).modified ? main_param(test).name : "results";
  for (std::size_t index = 0; index < entries_of(test).size(); ++index) {
    const Case single = twin_call(test, index);
    const Operand result = check.result_of(single.op, single.args);
    check.compare(own, {entry_name(list, index), converted(result, entries_of(test)[index].dtype)},
                  "from " + single.op);
  }
}

template <bool OfLists>
bool has_twin(const Signature& op) {
  return op.has(Trait::twin) && op.params.front().is_list() == OfLists;
}

}  // namespace

const Law kInplace = {.name = "inplace",
                      .applies_to = has_twin<false>,
                      .fits = [](const Case& call) { return call.then.empty(); },
                      .run = check_inplace,
                      .cases = 12};

const Law kForeach = {
    .name = "foreach",
    .applies_to = has_twin<true>,
    .fits = [](const Case& call) { return call.then.empty() && !entries_of(call).empty(); },
    .run = check_foreach,
    .cases = 12};

}  // namespace assay::property::laws
