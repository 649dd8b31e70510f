#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

#include "property/draw/generate.hpp"
#include "property/laws/law_check.hpp"

namespace assay::property::laws {

/// Something that holds for every sound library, whatever the right values are.
struct Law {
  std::string_view name;
  bool (*applies_to)(const Signature& op);
  /// The cells whose cases are generated for it.
  bool (*visits)(const Target& target) = [](const Target&) { return true; };
  /// Changes a generated call, which has no upstream yet, so that the law sees more in it.
  void (*prepare)(Case& call) = [](Case&) {};
  /// Whether the law says anything about a call. The upstream is left aside.
  bool (*fits)(const Case& call) = [](const Case&) { return true; };
  void (*run)(LawCheck& check);
  /// Cases per op and round, unless the user asks for a number.
  int cases;
};

extern const Law kLayout;
extern const Law kPosition;
extern const Law kBatch;
extern const Law kInplace;
extern const Law kForeach;
extern const Law kFused;
extern const Law kUnrolled;
extern const Law kAdjoint;
extern const Law kFiniteDifferences;
extern const Law kAliasing;
extern const Law kTotals;
extern const Law kInvalid;

/// A valid call of a random op, made from its signature alone.
Case plain_call(const Signature& op, DType dtype);

std::span<const Law* const> all_laws();

/// Null if the check of that name is no law.
const Law* find_law(std::string_view name);

/// No verdicts if the law says nothing about the case. Throws InvalidCase and ReferenceFailure.
Verdicts hold(const Law& law, Subject& subject, Reference& reference, const Case& test);

template <Trait Wanted>
bool has(const Signature& op) {
  return op.has(Wanted);
}

inline bool is_forward(const Target& target) { return target.direction == Direction::forward; }

/// The regimes that vary shapes and layouts, and leave the values ordinary.
inline bool has_ordinary_values(const Target& target) {
  return target.regime == Regime::ordinary || target.regime == Regime::layout ||
         target.regime == Regime::threshold;
}

}  // namespace assay::property::laws
