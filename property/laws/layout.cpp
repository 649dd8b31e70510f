// Strides and offsets do not change values or gradients.

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

bool has_layout_law(const Signature& op) {
  return !op.has(Trait::reads_storage) &&
         std::ranges::count(op.params, Type::tensor, &Param::type) > 0;
}

void check_layout(LawCheck& check) {
  const Case dense = without_layouts(check.test());
  if (dense == check.test()) {
    return;
  }
  const Outcome own = check.run(check.test());
  check.compare_all(own, check.run(dense), "without layouts");
}

}  // namespace

const Law kLayout = {.name = "layout",
                     .applies_to = has_layout_law,
                     .visits = [](const Target& target) { return target.regime == Regime::layout; },
                     .run = check_layout,
                     .cases = 4};

}  // namespace assay::property::laws
