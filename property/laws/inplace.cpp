// An in-place op leaves in its tensor what the out-of-place op returns, and has its gradients.

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

constexpr std::string_view kHow = "out of place";

/// For add_, mul_scalar_ and the like, whose twin has the same name but for the last underscore.
void hear_arithmetic(Hearing& hearing, const Outcome& own) {
  const Case& test = hearing.test();
  Case twin{.op = test.op.substr(0, test.op.size() - 1), .threads = test.threads};
  const std::span<const Param> params = test.signature().params;
  const std::span<const Param> twin_params = twin.signature().params;
  for (std::size_t index = 0; index < params.size(); ++index) {
    twin.args[std::string(twin_params[index].name)] = test.args.find(params[index].name)->second;
  }
  const Array result = hearing.output(hearing.run(twin), "result");
  hearing.compare(own, {"t", converted(result, test.dtype())}, kHow);
  if (test.upstream.empty()) {
    return;
  }
  twin.upstream = {converted(test.upstream.front(), result.dtype)};
  const Outcome other = hearing.run(twin);
  for (std::size_t index = 0; index < params.size(); ++index) {
    if (const Array* gradient = other.find(gradient_name(twin_params[index].name))) {
      hearing.compare(own, {gradient_name(params[index].name), *gradient}, kHow);
    }
  }
}

Operand copied(Hearing& hearing) {
  const auto& target = hearing.test().arg<Operand>("dst");
  const Operand cast = hearing.result_of(
      "to_dtype",
      {{"t", hearing.test().args.at("src")}, {"dtype", static_cast<std::int64_t>(target.dtype)}});
  return gathered(cast, broadcast_positions(cast.shape, target.shape), target.shape);
}

void hear(Hearing& hearing) {
  const Case& test = hearing.test();
  const Outcome own = hearing.run(test);
  if (test.op == "copy_") {
    hearing.compare(own, {"dst", copied(hearing)}, kHow);
  } else if (test.op == "fill_") {
    hearing.compare(own, {"t", hearing.result_of("full_like", test.args)}, kHow);
  } else if (test.op == "zero_") {
    hearing.compare(own, {"t", hearing.result_of("zeros_like", test.args)}, kHow);
  } else {
    hear_arithmetic(hearing, own);
  }
}

}  // namespace

const Law kInplace = {.name = "inplace",
                      .applies_to = [](const Signature& op) { return op.family == "inplace"; },
                      .fits = [](const Case& call) { return call.then.empty(); },
                      .hear = hear,
                      .cases = 12};

}  // namespace assay::property::laws
