// Writing to the inputs after a call shows in a result that is a view, and in no other.

#include "harness/c_worker/requests.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

// Every common dtype holds it.
constexpr double kMarker = 77;

bool has_aliasing_law(const Signature& op) {
  const auto is_tensor = [](const Param& param) { return param.type == Type::tensor; };
  const auto is_filled = [&](const Param& param) { return is_tensor(param) && param.out; };
  return !op.has(Trait::may_alias) && std::ranges::any_of(op.params, is_tensor) &&
         (std::ranges::any_of(op.results, is_tensor) || std::ranges::any_of(op.params, is_filled));
}

bool fits_aliasing(const Case& call) {
  return call.then.empty() && !has_empty_tensor(call) &&
         (!call.signature().has(Trait::view_if_dense) || call == without_layouts(call));
}

void check_aliasing(LawCheck& check) {
  const Case call = without_upstream(check.test());
  const Outcome outcome = run_and_overwrite(check.subject(), call, kMarker);
  check.require_clean(call, outcome);
  const bool is_view = call.signature().has(Trait::view);
  for (const auto& [name, before] : outcome.outputs) {
    const Array* after = outcome.find(name_after_overwriting(name));
    if (after == nullptr || after->size() == 0) {
      continue;
    }
    Verdict& verdict = check.verdict(Direction::forward);
    verdict.elements += after->size();
    if (is_view && std::ranges::count(after->reals(), kMarker) < after->size()) {
      verdict.fail("not a view", name + " should be a view, but a write to the input misses it");
    } else if (!is_view && *after != before) {
      verdict.fail("not a copy", name + " should be a copy, but a write to an input changes it");
    }
  }
}

}  // namespace

const Law kAliasing = {.name = "aliasing",
                       .applies_to = has_aliasing_law,
                       .visits =
                           [](const Target& target) {
                             return is_forward(target) && has_ordinary_values(target) &&
                                    is_common(target.dtype);
                           },
                       .fits = fits_aliasing,
                       .run = check_aliasing,
                       .cases = 3};

}  // namespace assay::property::laws
