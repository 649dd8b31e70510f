#include "property/laws/law.hpp"

#include <array>

namespace assay::property::laws {

std::span<const Law* const> all_laws() {
  static constexpr std::array kLaws = {
      &kLayout,  &kPosition,          &kBatch,    &kInplace, &kForeach, &kFused, &kUnrolled,
      &kAdjoint, &kFiniteDifferences, &kAliasing, &kTotals,  &kInvalid};
  return kLaws;
}

const Law* find_law(std::string_view name) {
  const auto found = std::ranges::find(all_laws(), name, &Law::name);
  return found == all_laws().end() ? nullptr : *found;
}

Verdicts hold(const Law& law, Subject& subject, Reference& reference, const Case& test) {
  if (!law.applies_to(test.signature()) || !law.fits(test)) {
    return {};
  }
  LawCheck check(subject, reference, test);
  try {
    law.run(check);
  } catch (const LawCheck::Stopped&) {
    return check.verdicts();
  } catch (const ShapeMismatch& mismatch) {
    // The subject is at fault only if the reference accepts the call.
    check.answer(Effort::quick);
    check.verdict(test.direction()).fail("shape", mismatch.what());
  }
  return check.verdicts();
}

}  // namespace assay::property::laws
