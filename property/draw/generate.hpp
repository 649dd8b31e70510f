#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/case/regime.hpp"
#include "harness/judge/answer.hpp"
#include "property/aims/aim.hpp"

// Every function here is thread-safe, and its result depends on its arguments alone.
namespace assay::property {

using namespace harness;

/// One cell of the search.
struct Target {
  const Signature* op;
  DType dtype;
  Direction direction;
  Regime regime;
  Aim aim = {};
};

enum class Scale : std::uint8_t {
  /// For goldens: tensors of up to about 24 elements, and regimes never combined.
  tiny,
  usual,
  /// Plain f32 reductions go past 2^24 terms now and then.
  nightly,
};

/// A layout for a tensor of any shape.
struct LayoutRecipe {
  std::uint64_t seed = 0;
  /// Some strides are 0, or rows overlap, so that elements share their values.
  bool expanded = false;

  bool operator==(const LayoutRecipe&) const = default;
};

/// A case that still lacks its upstream gradients, whose shapes only the reference knows.
struct Draft {
  Case call;
  /// Present for the backward direction.
  std::optional<UpstreamPattern> pattern;
  std::optional<LayoutRecipe> upstream_layout;
  /// What the call has of its target's aim, in words that are the same for aims that come to the
  /// same for this op. Empty if it has missed the aim, or there is none.
  std::string reached;
  /// The arguments whose values must stay as they are: sorted or distinct ones, say.
  std::set<std::string, std::less<>> kept_values;

  bool operator==(const Draft& other) const;
};

/// The cells that apply to an op; none if it has no generator.
std::vector<Target> targets_of(const Signature& op);

Draft draft_of(const Target& target, std::uint64_t seed, Scale scale);

/// The draft's call with upstream gradients for the answer's leading floating outputs.
Case complete(const Draft& draft, const Answer& answer);

using StillFails = std::function<bool(const Draft&)>;

/// The simplest draft found, starting from `draft_of(target, seed, scale)`, that still fails.
/// `still_fails` is asked a few hundred times at most, and must refuse invalid calls.
Draft shrink(const Target& target, std::uint64_t seed, Scale scale, const StillFails& still_fails);

}  // namespace assay::property
