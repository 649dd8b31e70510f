#include "property/draw/simplify.hpp"

#include <cmath>
#include <utility>

#include "harness/case/repeated_tensors.hpp"

namespace assay::property {
namespace {

constexpr std::int64_t kMostElementsTriedSingly = 12;

/// The value with only its leading `bits` binary digits, which is short in decimal too.
double shortened(double value, int bits) {
  if (!std::isnormal(value)) {
    return value;
  }
  const double step = std::ldexp(1.0, std::ilogb(value) + 1 - bits);
  return std::trunc(value / step) * step;
}

class Simplifier {
 public:
  Simplifier(Draft draft, const StillFails& still_fails, int tries)
      : best_(std::move(draft)), still_fails_(still_fails), tries_(tries) {}

  Draft run() {
    drop_calls();
    attempt([](Draft& draft) { draft.call.threads = 1; });
    simplify_upstream();
    const std::size_t count = operands_of(best_.call).size();
    for (std::size_t which = 0; which < count; ++which) {
      attempt_on(which, [](Operand& operand) { operand.same_as.clear(); });
      attempt_on(which, [](Operand& operand) { operand.within.clear(); });
      attempt_on(which, [](Operand& operand) { operand.layout.reset(); });
      attempt_on(which, [](Operand& operand) { operand.frozen = false; });
    }
    for (std::size_t which = 0; which < count; ++which) {
      simplify_values(which);
    }
    for (std::size_t which = 0; which < count; ++which) {
      simplify_elements(which);
    }
    return std::move(best_);
  }

 private:
  /// Keeps the edit if the draft still fails with it.
  bool attempt(const std::function<void(Draft&)>& edit) {
    if (tries_ == 0) {
      return false;
    }
    Draft candidate = best_;
    edit(candidate);
    update_repeats(candidate.call);
    update_overlaps(candidate.call);
    if (candidate == best_) {
      return true;
    }
    --tries_;
    if (!still_fails_(candidate)) {
      return false;
    }
    best_ = std::move(candidate);
    return true;
  }

  bool attempt_on(std::size_t which, const std::function<void(Operand&)>& edit) {
    return attempt([&](Draft& draft) {
      Operand& operand = *operands_of(draft.call)[which].operand;
      edit(operand);
      if (operand.layout) {
        unify_overlaps(operand, *operand.layout);
      }
    });
  }

  /// Tries `value_at(operand, index)` in place of each element.
  bool attempt_values(std::size_t which,
                      const std::function<double(const Operand&, std::int64_t)>& value_at) {
    return attempt_on(which, [&](Operand& operand) {
      for (std::int64_t index = 0; index < operand.size(); ++index) {
        operand.set(index, value_at(operand, index));
      }
    });
  }

  void drop_calls() {
    for (std::size_t kept = 0; kept < best_.call.then.size(); kept = (2 * kept) + 1) {
      attempt([=](Draft& draft) {
        draft.call.then.resize(kept);
        if (kept == 0) {
          draft.call.joins.clear();
        }
      });
    }
  }

  void simplify_upstream() {
    if (!best_.pattern) {
      return;
    }
    attempt([](Draft& draft) { draft.upstream_layout.reset(); });
    attempt([](Draft& draft) { draft.pattern->count = 1; });
    if (!attempt([](Draft& draft) { draft.pattern->values = {1}; })) {
      attempt([](Draft& draft) { draft.pattern->values = {1, 2, -1}; });
    }
  }

  const Operand& operand_at(std::size_t which) { return *operands_of(best_.call)[which].operand; }

  void simplify_values(std::size_t which) {
    if (!is_float(operand_at(which).dtype)) {
      return;
    }
    for (const double constant : {1.0, 0.0}) {
      if (attempt_values(which, [=](const Operand&, std::int64_t) { return constant; })) {
        return;
      }
    }
    for (const std::int64_t period : {1, 2, 3}) {
      if (attempt_values(which, [=](const Operand& operand, std::int64_t index) {
            return operand.real(index % period);
          })) {
        break;
      }
    }
    // What is left is mostly a few odd values among others that do not matter.
    attempt_values(which, [](const Operand& operand, std::int64_t index) {
      const double magnitude = std::abs(operand.real(index));
      return magnitude > 0x1p-10 && magnitude < 32 ? 1.0 : operand.real(index);
    });
    for (const int bits : {1, 3, 7, 16}) {
      if (attempt_values(which, [=](const Operand& operand, std::int64_t index) {
            return shortened(operand.real(index), bits);
          })) {
        break;
      }
    }
  }

  void simplify_elements(std::size_t which) {
    const std::int64_t count = operand_at(which).size();
    if (!is_float(operand_at(which).dtype) || count > kMostElementsTriedSingly) {
      return;
    }
    for (std::int64_t index = 0; index < count; ++index) {
      if (operand_at(which).real(index) != 0) {
        attempt_on(which, [=](Operand& operand) { operand.set(index, 1); });
      }
    }
  }

  Draft best_;
  const StillFails& still_fails_;
  int tries_;
};

}  // namespace

Draft simplify(Draft draft, const StillFails& still_fails, int tries) {
  return Simplifier(std::move(draft), still_fails, tries).run();
}

}  // namespace assay::property
