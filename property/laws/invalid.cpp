// A valid call with one thing spoiled gives an error that names the function, and does no damage.

#include <fmt/format.h>

#include <array>
#include <limits>

#include "harness/c_worker/requests.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

using Part = Spoil::Part;

// No dim, dtype, device type, mode or reduction has this number, or its negative.
constexpr std::int64_t kUnknown = 99;
// A size of -1 often asks for a default.
constexpr std::int64_t kNegative = -2;
constexpr std::int64_t kOverflowing = std::numeric_limits<std::int64_t>::max();

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_dim_or_code(const Param& param) {
  return param.type == Type::dtype ||
         is_among(param.name,
                  {"dim", "dims", "dim0", "dim1", "dim2", "start_dim", "end_dim", "src", "dst",
                   "a_labels", "b_labels", "labels", "mode", "padding_mode", "reduction"});
}

/// Sizes of the result.
bool is_allocated(const Param& param) {
  return is_among(param.name, {"shape", "repeats", "reps", "output_size", "n"});
}

bool is_never_negative(const Signature& op, const Param& param) {
  return is_allocated(param) || (param.name == "padding" && !op.has(Trait::crops)) ||
         is_among(param.name,
                  {"kernel_size", "stride", "strides", "dilation", "output_padding", "groups",
                   "factor", "k", "chunks", "split_size", "length", "step", "steps", "num_groups",
                   "num_layers", "num_classes", "num_samples", "normalized_size"});
}

/// The values that an integer argument, or the first entry of a list of them, must not have.
Integers wrong_integers(const Case& call, const Param& param) {
  if (is_dim_or_code(param)) {
    return {kUnknown, -kUnknown};
  }
  const auto* sizes = std::get_if<Integers>(&call.args.find(param.name)->second);
  if (is_allocated(param) && (sizes == nullptr || std::ranges::count(*sizes, 0) == 0)) {
    return {kNegative, kOverflowing};
  }
  return is_never_negative(call.signature(), param) ? Integers{kNegative} : Integers{};
}

void add_argument_spoils(const Case& call, const Param& param, std::vector<Spoil>& spoils) {
  const std::string name(param.name);
  const auto length = static_cast<std::int64_t>(list_size(call.args.at(name)).value_or(1));
  if (param.extent == Extent::with_length) {
    spoils.push_back({name, Part::slot, 1, kNegative});
  }
  if (length == 0) {
    return;
  }
  if ((param.is_list() || param.holds_tensors()) && !param.optional) {
    spoils.push_back({name, Part::slot, 0});
  }
  if (param.type == Type::tensor && param.is_list()) {
    spoils.push_back({name, Part::entry, length - 1});
  }
  if (param.type == Type::i32 || param.type == Type::i64 || param.type == Type::dtype) {
    for (const std::int64_t value : wrong_integers(call, param)) {
      spoils.push_back({name, param.is_list() ? Part::entry : Part::slot, 0, value});
    }
  }
}

std::vector<Spoil> spoils_of(const Case& call) {
  std::vector<Spoil> spoils;
  for (const Param& param : call.signature().params) {
    const std::string name(param.name);
    if (param.in_case) {
      add_argument_spoils(call, param, spoils);
    } else if (param.type == Type::device) {
      spoils.push_back({name, Part::slot, 0, kUnknown});
      spoils.push_back({name, Part::slot, 1, kNegative});
    } else {
      // A buffer of the caller's, or a count.
      spoils.push_back({name, Part::slot, 0, param.out ? std::nullopt : std::optional(kNegative)});
    }
  }
  for (const Param& result : call.signature().results) {
    spoils.push_back({std::string(result.name), Part::result, 0});
    if (result.is_list()) {
      spoils.push_back({std::string(result.name), Part::result, 1});
    }
  }
  return spoils;
}

std::string describe(const Spoil& spoil) {
  const std::string value = spoil.value ? std::to_string(*spoil.value) : "NULL";
  if (spoil.part == Part::entry) {
    return fmt::format("{} = {}", entry_name(spoil.name, spoil.index), value);
  }
  return fmt::format("{}{}{} = {}", spoil.index == 0 ? "" : "the second C argument for ",
                     spoil.part == Part::result ? "the out-pointer " : "", spoil.name, value);
}

/// The call with the argument that gives it its dtype in another one.
Case retyped(Case call, DType dtype) {
  const std::string name(call.signature().dtype_param);
  if (std::holds_alternative<std::int64_t>(call.args.at(name))) {
    call.args[name] = static_cast<std::int64_t>(dtype);
  }
  for (const auto& named : operands_of(call)) {
    if (named.param->name == name) {
      *named.operand = {Array::zeros(dtype, named.operand->shape)};
    }
  }
  return call;
}

void judge_refusal(LawCheck& check, const std::string& what, const Outcome& outcome) {
  Verdict& verdict = check.verdict(Direction::forward);
  ++verdict.elements;
  const std::optional<Problem>& problem = outcome.problem;
  const std::string prefix = fmt::format("[{}] ", check.test().op);
  if (problem && problem->status > Status::fail) {
    check.stop({Direction::forward, problem->status, std::string(name_of(problem->status)),
                fmt::format("with {}, {}", what, problem->message)});
  } else if (!outcome.damage.empty()) {
    verdict.fail("damage", fmt::format("with {}, {}", what, outcome.damage.front()));
  } else if (!problem) {
    verdict.fail("accepted", fmt::format("with {}, the call gives no error", what));
  } else if (!problem->message.starts_with(prefix)) {
    verdict.fail("message", fmt::format("with {}, the error does not start with '{}': {}", what,
                                        prefix, problem->message));
  }
}

bool fits_invalid(const Case& call) {
  const auto is_empty_list = [](const auto& argument) {
    const auto* list = std::get_if<Operands>(&argument.second);
    return list != nullptr && list->empty();
  };
  return call.then.empty() && call.joins.empty() && !has_empty_tensor(call) &&
         std::ranges::none_of(call.args, is_empty_list);
}

void check_invalid(LawCheck& check) {
  const Outcome promise = ask_for_build_info(check.subject());
  if (promise.problem && promise.problem->status == Status::unsupported) {
    check.stop({.status = Status::skip,
                .message = "only a subject with build_info promises to refuse invalid calls"});
  }
  const Case call = without_upstream(check.test());
  check.run(call);
  for (const Spoil& spoil : spoils_of(call)) {
    judge_refusal(check, describe(spoil), run_spoiled(check.subject(), call, spoil));
  }
  for (const DType dtype : kAllDTypes) {
    if (!call.signature().supports(dtype)) {
      judge_refusal(check, fmt::format("{} in {}", call.signature().dtype_param, name_of(dtype)),
                    run_spoiled(check.subject(), retyped(call, dtype), std::nullopt));
    }
  }
}

Value plain_value(const Param& param, DType dtype) {
  const Shape shape = {2, 3};
  switch (param.type) {
    case Type::tensor:
      return Operand{Array::of(dtype, shape, std::array{0.5})};
    case Type::dtype:
      return static_cast<std::int64_t>(dtype);
    case Type::f64:
      return 0.5;
    default:
      return param.is_list() ? Value(shape) : Value(std::int64_t{param.name == "low" ? 0 : 1});
  }
}

}  // namespace

Case plain_call(const Signature& op, DType dtype) {
  Case call{std::string(op.name)};
  for (const Param& param : op.params) {
    if (param.in_case) {
      call.args[std::string(param.name)] = plain_value(param, dtype);
    }
  }
  return call;
}

const Law kInvalid = {.name = "invalid",
                      .applies_to = [](const Signature&) { return true; },
                      .visits =
                          [](const Target& target) {
                            return is_forward(target) && target.regime == Regime::ordinary;
                          },
                      .fits = fits_invalid,
                      .run = check_invalid,
                      .cases = 1};

}  // namespace assay::property::laws
