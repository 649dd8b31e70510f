// An in-place op leaves in its tensor what the out-of-place op returns, and has its gradients.

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

constexpr std::string_view kHow = "out of place";

/// For add_, mul_scalar_ and the like, whose twin has the same name but for the last underscore.
void hear_arithmetic(LawCheck& check, const Outcome& own) {
  const Case& test = check.test();
  Case twin{.op = test.op.substr(0, test.op.size() - 1), .threads = test.threads};
  const std::span<const Param> params = test.signature().params;
  const std::span<const Param> twin_params = twin.signature().params;
  for (std::size_t index = 0; index < params.size(); ++index) {
    twin.args[std::string(twin_params[index].name)] = test.args.find(params[index].name)->second;
  }
  const Array result = check.output(check.run(twin), "result");
  check.compare(own, {"t", converted(result, test.dtype())}, kHow);
  if (test.upstream.empty()) {
    return;
  }
  twin.upstream = {converted(test.upstream.front(), result.dtype)};
  const Outcome other = check.run(twin);
  for (std::size_t index = 0; index < params.size(); ++index) {
    if (const Array* gradient = other.find(gradient_name(twin_params[index].name))) {
      check.compare(own, {gradient_name(params[index].name), *gradient}, kHow);
    }
  }
}

Operand copied(LawCheck& check) {
  const auto& target = check.test().arg<Operand>("dst");
  const Operand cast = check.result_of(
      "to_dtype",
      {{"t", check.test().args.at("src")}, {"dtype", static_cast<std::int64_t>(target.dtype)}});
  return gathered(cast, broadcast_positions(cast.shape, target.shape), target.shape);
}

void check_inplace(LawCheck& check) {
  const Case& test = check.test();
  const Outcome own = check.run(test);
  if (test.op == "copy_") {
    check.compare(own, {"dst", copied(check)}, kHow);
  } else if (test.op == "fill_") {
    check.compare(own, {"t", check.result_of("full_like", test.args)}, kHow);
  } else if (test.op == "zero_") {
    check.compare(own, {"t", check.result_of("zeros_like", test.args)}, kHow);
  } else {
    hear_arithmetic(check, own);
  }
}

}  // namespace

const Law kInplace = {.name = "inplace",
                      .applies_to = [](const Signature& op) { return op.family == "inplace"; },
                      .fits = [](const Case& call) { return call.then.empty(); },
                      .run = check_inplace,
                      .cases = 12};

}  // namespace assay::property::laws
