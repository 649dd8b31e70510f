#include "ops/workarounds/families/movement/sort.hpp"

#include "ops/workarounds/mechanisms/inspect.hpp"

namespace assay::ops::workarounds {
namespace {

enum class Rounding : uint8_t { down, up };

Tensor to_f64(const Tensor& t, Rounding rounding) {
  Tensor nearest = t.to(at::kDouble);
  if (t.scalar_type() != at::kLong) {
    return nearest;
  }
  // 2^63 has no way back to i64, so the double below it stands in.
  const Tensor held = nearest.clamp_max(0x1p63 - 0x1p10);
  const Tensor back = held.to(at::kLong);
  const bool up = rounding == Rounding::up;
  const Tensor next = at::nextafter(held, at::full_like(held, up ? kInfinity : -kInfinity));
  return at::where(up ? back < t : back > t, next, held);
}

bool may_end_in_nan(const Tensor& sequence) {
  if (sequence.numel() == 0 || !sequence.is_floating_point()) {
    return false;
  }
  return works_blind(sequence) || !magnitudes_within(sequence.select(-1, -1), 0, kInfinity);
}

Tensor search_before_nan(const Tensor& sequence, const Tensor& values) {
  if (!may_end_in_nan(sequence)) {
    return at::searchsorted(sequence, values);
  }
  const Tensor is_nan = sequence.isnan();
  const Tensor numbers = is_nan.logical_not().sum(-1, /*keepdim=*/sequence.dim() > 1);
  return at::searchsorted(sequence.masked_fill(is_nan, kInfinity), values).minimum(numbers);
}

}  // namespace

Tensor searchsorted_exactly(const Tensor& sorted_seq, const Tensor& values) {
  if (!workarounds_enabled()) {
    return at::searchsorted(sorted_seq, values);
  }
  if (sorted_seq.scalar_type() == values.scalar_type()) {
    return search_before_nan(sorted_seq, values);
  }
  if (!sorted_seq.is_floating_point() && !values.is_floating_point()) {
    return at::searchsorted(sorted_seq.to(at::kLong), values.to(at::kLong));
  }
  // Rounding an integer in these directions changes no answer to `element < value`.
  return search_before_nan(to_f64(sorted_seq, Rounding::down), to_f64(values, Rounding::up));
}

}  // namespace assay::ops::workarounds
