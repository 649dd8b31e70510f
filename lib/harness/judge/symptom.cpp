#include "harness/judge/symptom.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "harness/judge/grading.hpp"

namespace assay::harness {
namespace {

// Within this factor of the largest value, or of the smallest normal one, the range ends.
constexpr double kEdge = 4;
// Where terms cancel, the wanted value is no measure of size. This many bounds stand in for it.
constexpr double kBoundsInCancelledValue = 32;
// A bound in f32 or f64 may be this many roundings wide where nothing cancels.
constexpr double kRoundingsInBound = 64;

bool is_at_edge(DType dtype, double want) {
  const double size = std::abs(want);
  return is_float(dtype) && (!(size < info(dtype).largest / kEdge) ||
                             (size > 0 && size < info(dtype).smallest_normal * kEdge));
}

/// "result values" for "result bias" and "values".
std::string with_kind(const std::string& cause, const std::string& kind) {
  return cause.substr(0, cause.rfind(' ') + 1) + kind;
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
  const double cancelled = eps > 0 ? margin / eps / (is_half(dtype) ? 1 : kRoundingsInBound) : 0;
  const double relative_error = error / std::max(size, cancelled);
  const double ratio = error / (margin > 0 ? margin : eps * size);
  ++symptom.wrong;
  if (std::isfinite(got) && std::isfinite(want)) {
    symptom.relative_error = std::max(symptom.relative_error, relative_error);
    symptom.absolute_error = std::max(symptom.absolute_error, error);
  } else {
    ++symptom.non_finite;
  }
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

bool is_measured(const Symptom& symptom) { return symptom.wrong > 0 || symptom.relative_error > 0; }

std::string graver_cause(const std::string& cause) {
  const bool is_joint = cause.ends_with(" precision") || cause.ends_with(" bias");
  return is_joint ? with_kind(cause, "values") : cause;
}

std::vector<Symptom> symptoms_of(const Verdict& verdict) {
  if (verdict.symptoms.empty() || verdict.status != Status::fail) {
    return {{.cause = verdict.cause, .message = verdict.message}};
  }
  // A training run has one cause, whichever of its outputs is the first to be wrong.
  const std::string& first = verdict.symptoms.front().cause;
  const bool is_renamed = first.empty() || !verdict.cause.starts_with(first);
  std::vector<Symptom> symptoms;
  for (Symptom symptom : verdict.symptoms) {
    if (is_renamed) {
      symptom.cause = symptom.cause == first ? verdict.cause : symptom.cause;
    } else if (symptom.non_finite > 0 && symptom.non_finite < symptom.wrong) {
      symptoms.push_back({.cause = symptom.cause,
                          .wrong = symptom.non_finite,
                          .at_edge = symptom.at_edge,
                          .non_finite = symptom.non_finite,
                          .models = symptom.models,
                          .message = symptom.message});
      symptom.cause = with_kind(symptom.cause, "values");
      symptom.wrong -= std::exchange(symptom.non_finite, 0);
    }
    symptoms.push_back(std::move(symptom));
  }
  return symptoms;
}

void merge_symptom(std::vector<Symptom>& symptoms, const Symptom& added) {
  const auto same = std::ranges::find(symptoms, added.cause, &Symptom::cause);
  if (same == symptoms.end()) {
    symptoms.push_back(added);
    return;
  }
  Symptom merged = added.relative_error > same->relative_error ? added : *same;
  merged.wrong = std::max(same->wrong, added.wrong);
  merged.non_finite = std::max(same->non_finite, added.non_finite);
  merged.absolute_error = std::max(same->absolute_error, added.absolute_error);
  merged.at_edge = same->at_edge && added.at_edge;
  merged.models.clear();
  *same = std::move(merged);
}

}  // namespace assay::harness
