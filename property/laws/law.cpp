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
  Hearing hearing(subject, reference, test);
  try {
    law.hear(hearing);
  } catch (const Hearing::Adjourned&) {
    return hearing.verdicts();
  } catch (const ShapeMismatch& mismatch) {
    // The subject is at fault only if the reference accepts the call.
    hearing.answer(Effort::quick);
    hearing.verdict(test.direction()).fail("shape", mismatch.what());
  }
  return hearing.verdicts();
}

}  // namespace assay::property::laws
