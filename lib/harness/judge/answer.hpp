#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/tensor/array.hpp"

namespace assay::harness {

/// How an output is judged when several answers are right.
struct Rule {
  enum class Name : std::uint8_t {
    /// Distinct indices that pick the same values of `input` along `dim` as the wanted ones.
    tied_indices,
    /// The wanted values, in any order along `dim`.
    any_order,
    /// As `tied_indices`, but in the order of the first output.
    unordered_indices,
    /// Indices into the first output that rebuild `input`.
    inverse_of,
    /// `want` holds several candidates for each element, one whole tensor after another.
    one_of,
  };

  Name name;
  std::string input;
  std::int64_t dim = 0;

  bool operator==(const Rule&) const = default;
};

/// As how many independent errors an output's errors count, in their mean and in their RMS.
struct Independence {
  double in_mean = 1;
  double in_rms = 1;

  bool operator==(const Independence&) const = default;
};

/// What one output should be.
struct Expected {
  std::string name;
  DType dtype;
  Shape shape;
  /// Flat, and in a wider dtype than the output unless it is exact.
  Array want;
  /// Flat; absent for an exact output. Infinity accepts anything, and NaN anything not finite.
  std::optional<Array> bound;
  bool signed_zeros = false;
  std::optional<Rule> rule;
  /// Flat: the standard deviation of a sound kernel's error before its last rounding. Without it,
  /// the errors are not judged together.
  std::optional<Array> spread;
  /// If there are any, `want`, `bound` and `spread` are those of these elements alone.
  std::vector<std::int64_t> sample;
  /// A reference that knows this lets the errors be held to tighter limits.
  std::optional<Independence> independence;

  bool operator==(const Expected&) const = default;
};

/// What a case should give: results, then modified arguments, then gradients.
struct Answer {
  std::vector<Expected> outputs;
  /// Why the case is no valid call. There are no outputs then.
  std::optional<std::string> rejected;
};

/// Upstream gradients for outputs whose shapes are not known yet: `values` repeated to fill each
/// of the first `count` outputs, up to the first that is not floating.
struct UpstreamPattern {
  std::vector<double> values;
  int count = 1;
};

}  // namespace assay::harness
