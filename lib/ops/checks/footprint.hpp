#pragma once

#include "ops/types.hpp"

namespace assay::ops {

/// The bytes that the elements of a tensor occupy: equal runs, repeated at strides.
class Footprint {
 public:
  /// `t` must have elements.
  explicit Footprint(const Tensor& t);

  int64_t begin() const { return begin_; }
  int64_t end() const;

  /// Whether the two share a byte. Views that only interleave do not.
  bool overlaps(const Footprint& other) const;

 private:
  struct Repeat {
    int64_t stride;
    int64_t count;
  };

  /// The largest number that divides every stride, or 0 for a single run.
  int64_t period() const;
  bool either_half_overlaps(const Footprint& other) const;

  int64_t begin_;
  int64_t run_;
  /// By rising stride.
  c10::SmallVector<Repeat, 4> repeats_;
};

}  // namespace assay::ops
