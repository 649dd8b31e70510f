#include "ops/checks/footprint.hpp"

#include <algorithm>
#include <numeric>

namespace assay::ops {

Footprint::Footprint(const Tensor& t)
    : begin_(reinterpret_cast<intptr_t>(t.const_data_ptr())), run_(t.element_size()) {
  if (t.is_non_overlapping_and_dense()) {
    run_ *= t.numel();
    return;
  }
  for (int64_t dim = 0; dim < t.dim(); ++dim) {
    if (t.size(dim) > 1) {
      repeats_.push_back({t.stride(dim) * t.element_size(), t.size(dim)});
    }
  }
  std::ranges::sort(repeats_, {}, &Repeat::stride);
  // Runs that touch are one longer run.
  while (!repeats_.empty() && repeats_.front().stride <= run_) {
    run_ += repeats_.front().stride * (repeats_.front().count - 1);
    repeats_.erase(repeats_.begin());
  }
}

int64_t Footprint::end() const {
  int64_t last_run = begin_;
  for (const auto& [stride, count] : repeats_) {
    last_run += stride * (count - 1);
  }
  return last_run + run_;
}

bool Footprint::overlaps(const Footprint& other) const {
  if (end() <= other.begin_ || other.end() <= begin_) {
    return false;
  }
  const int64_t common = std::gcd(period(), other.period());
  if (common == 0) {
    return true;
  }
  // Columns of one matrix keep to their own parts of every period, however many rows it has.
  const int64_t lead = (((other.begin_ - begin_) % common) + common) % common;
  if (run_ <= lead && lead + other.run_ <= common) {
    return false;
  }
  const bool is_wider = end() - begin_ >= other.end() - other.begin_;
  const bool splits_this = other.repeats_.empty() || (is_wider && !repeats_.empty());
  return splits_this ? either_half_overlaps(other) : other.either_half_overlaps(*this);
}

int64_t Footprint::period() const {
  int64_t divisor = 0;
  for (const Repeat& repeat : repeats_) {
    divisor = std::gcd(divisor, repeat.stride);
  }
  return divisor;
}

bool Footprint::either_half_overlaps(const Footprint& other) const {
  const Repeat outer = repeats_.back();
  const auto part = [&](int64_t first, int64_t count) {
    Footprint piece = *this;
    piece.begin_ += first * outer.stride;
    piece.repeats_.back().count = count;
    if (count == 1) {
      piece.repeats_.pop_back();
    }
    return piece;
  };
  const int64_t half = outer.count / 2;
  return part(0, half).overlaps(other) || part(half, outer.count - half).overlaps(other);
}

}  // namespace assay::ops
