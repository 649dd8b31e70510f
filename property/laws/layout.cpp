// Strides and offsets do not change values or gradients.

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

bool applies_to(const Signature& op) {
  // What as_strided sees is the storage.
  return op.name != "as_strided" && std::ranges::count(op.params, Type::tensor, &Param::type) > 0;
}

void hear(Hearing& hearing) {
  const Case dense = without_layouts(hearing.test());
  if (dense == hearing.test()) {
    return;
  }
  const Outcome own = hearing.run(hearing.test());
  hearing.compare_all(own, hearing.run(dense), "without layouts");
}

}  // namespace

const Law kLayout = {.name = "layout",
                     .applies_to = applies_to,
                     .visits = [](const Target& target) { return target.regime == Regime::layout; },
                     .hear = hear,
                     .cases = 4};

}  // namespace assay::property::laws
