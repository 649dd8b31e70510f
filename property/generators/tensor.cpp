#include <cmath>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// Moves values onto the midpoints between numbers of `target`, or just beside them, where
/// truncating, rounding ties away and rounding twice all show.
void move_to_midpoints(Draw& draw, Operand& t, DType target) {
  const std::int64_t side = draw.integer(-1, 1);
  for (std::int64_t index = 0; index < t.size(); ++index) {
    const double held = round_to(target, t.real(index));
    const double gap = std::isfinite(held) ? ulp_at(target, held) : 0;
    const double midpoint = held + (gap / 2);
    if (is_float(t.dtype) && gap > 0) {
      t.set(index, midpoint + (static_cast<double>(side) * ulp_at(t.dtype, midpoint)));
    } else if (gap >= 2) {
      t.set_integer(index, static_cast<std::int64_t>(midpoint) + side);
    }
  }
}

DType target_of_cast(Draw& draw) {
  if (draw.backward() || draw.percent(50)) {
    return draw.one_of({DType::f32, DType::f16, DType::bf16, DType::f64});
  }
  return draw.one_of(
      {DType::i64, DType::i32, DType::f8e4m3, DType::f8e5m2, DType::u8, DType::i8, DType::boolean});
}

Arguments to_dtype(Draw& draw) {
  const DType target = target_of_cast(draw);
  Operand t = draw.tensor(draw.shape());
  const bool narrows = is_float(target) && info(target).digits < info(draw.dtype()).digits;
  if (narrows && !draw.in(Regime::special) && draw.percent(40)) {
    move_to_midpoints(draw, t, target);
  }
  return {{"t", t}, {"dtype", static_cast<std::int64_t>(target)}};
}

}  // namespace

Generators tensor_generators() { return {{"to_dtype", to_dtype}}; }

}  // namespace assay::property
