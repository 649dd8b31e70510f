#pragma once

#include <map>
#include <string>

#include "harness/judge/verdict.hpp"

namespace assay::harness {

/// The errors of one op's cases in one dtype and direction, output by output.
///
/// A case is one observation, however many elements it has, and the evidence is measured against
/// the scatter of those observations. So nothing is assumed of the errors within a case.
class ErrorPool {
 public:
  ErrorPool(DType dtype, Direction direction) : dtype_(dtype), direction_(direction) {}

  /// Takes the verdict's sums.
  void add(const Verdict& verdict);

  /// Whether more cases are needed: an output looks biased or imprecise, but that is not proved.
  [[nodiscard]] bool is_undecided() const;

  /// Whether an output is so likely to be wrong that many more cases are worth their time.
  [[nodiscard]] bool is_near_proof() const;

  /// Whether so few results were rounded that a truncating cast might not have shown.
  [[nodiscard]] bool is_thin() const;

  /// A failed verdict for each output that is proved biased or imprecise.
  [[nodiscard]] Verdicts failures() const;

 private:
  /// Observations of how far cases go beyond what is allowed.
  struct Excess {
    double sum = 0;
    double squares = 0;

    void add(double excess);
    /// The sum in its own standard errors.
    [[nodiscard]] double score() const;
  };

  struct Pooled {
    ErrorSums total;
    int cases = 0;
    Excess too_large;
    Excess too_small;
    Excess imprecise;

    [[nodiscard]] const Excess& biased() const;
    [[nodiscard]] double score() const;
    [[nodiscard]] bool is_proved_wrong() const;
    [[nodiscard]] bool is_suspect() const;
  };

  DType dtype_;
  Direction direction_;
  std::map<std::string, Pooled> outputs_;
  /// A failure that a known finding covers may bring no sums, and yet hide a bias.
  bool has_seen_failure_ = false;
};

}  // namespace assay::harness
