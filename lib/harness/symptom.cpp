#include "harness/symptom.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/grading.hpp"

namespace assay::harness {
namespace {

// Within this factor of the largest value, or of the smallest normal one, the range ends.
constexpr double kEdge = 4;
// Where terms cancel, the wanted value is no measure of size. This many bounds stand in for it.
constexpr double kBoundsInCancelledValue = 32;

bool is_at_edge(DType dtype, double want) {
  const double size = std::abs(want);
  return is_float(dtype) && (!(size < info(dtype).largest / kEdge) ||
                             (size > 0 && size < info(dtype).smallest_normal * kEdge));
}

}  // namespace

void add_wrong_element(Symptom& symptom, DType dtype, double got, double want, double bound) {
  const double error = std::isfinite(got) && std::isfinite(want)
                           ? std::abs(got - want)
                           : std::numeric_limits<double>::infinity();
  const double eps = is_float(dtype) ? std::ldexp(1.0, 1 - info(dtype).digits) : 0;
  const double least = is_float(dtype) ? info(dtype).smallest_normal : 1;
  const double size = std::max(std::isfinite(want) ? std::abs(want) : 0, least);
  const double margin = std::isfinite(bound) ? bound : 0;
  const double relative_error = error / std::max(size, eps > 0 ? margin / eps : 0);
  const double ratio = error / (margin > 0 ? margin : eps * size);
  ++symptom.wrong;
  symptom.relative_error = std::max(symptom.relative_error, relative_error);
  symptom.ratio = std::max(symptom.ratio, ratio);
  symptom.at_edge = symptom.at_edge && is_at_edge(dtype, want);

  // Around zero, the sign and the subnormals are an edge too.
  if (is_extreme(dtype, want) || (is_float(dtype) && want == 0 && std::abs(got) < least)) {
    return;
  }
  if (is_few_bits(dtype, ratio, error / std::max(size, margin * kBoundsInCancelledValue))) {
    ++symptom.near;
  } else {
    ++symptom.far;
    symptom.far_error_in_eps = std::max(symptom.far_error_in_eps, error / eps);
  }
}

}  // namespace assay::harness
