// Along `dim`, softmax sums to 1 and the gradient of logsumexp to its upstream. At large values,
// noise on the inputs makes each element's bound too wide to see this.

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "harness/judge/grading.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

/// The positions of the elements of each line along `dim`, in the order of the reduced result.
std::vector<Integers> lanes_of(const Case& call) {
  const Shape& shape = call.arg<Operand>("t").shape;
  const std::int64_t dim = dim_of(shape, call.arg<std::int64_t>("dim"));
  const std::int64_t stride = row_major_strides(shape)[dim];
  std::vector<Integers> lanes;
  for (const std::int64_t start : slice_positions(shape, dim, 0)) {
    lanes.push_back(storage_positions({shape[dim]}, {{stride}, start}));
  }
  return lanes;
}

/// NaN if there is one.
double largest_in(const Array& values, const Integers& lane) {
  double largest = values.real(lane.front());
  for (const std::int64_t position : lane) {
    const double value = values.real(position);
    largest = std::isnan(value) ? value : std::max(largest, value);
  }
  return largest;
}

/// The call with each lane moved so that its largest value is 0. It has the same weights, and
/// tight bounds for them. Lanes without a finite largest value become zeros.
Case centred(const Case& test, const std::vector<Integers>& lanes) {
  // The weight of anything lower is 0 in every dtype.
  constexpr double kLowest = -1024;
  Case call = without_layouts(test);
  auto& t = std::get<Operand>(call.args.at("t"));
  for (const Integers& lane : lanes) {
    const double largest = largest_in(t, lane);
    for (const std::int64_t position : lane) {
      t.set(position, std::isfinite(largest) ? std::max(t.real(position) - largest, kLowest) : 0);
    }
  }
  return call;
}

void judge_lane(const std::string& name, const Array& weights, const Integers& lane, double want,
                const std::function<double(Effort)>& bound_with, Verdict& verdict) {
  long double sum = 0;
  for (const std::int64_t position : lane) {
    sum += weights.real(position);
  }
  const auto total = static_cast<double>(sum);
  if (round_to(weights.dtype, total) == want) {
    return;
  }
  const double error = std::abs(total - want);
  const double quick = bound_with(Effort::quick);
  const double bound = error <= quick ? quick : bound_with(Effort::thorough);
  if (error <= bound) {
    verdict.worst_ratio = std::max(verdict.worst_ratio, error / bound);
    return;
  }
  Symptom symptom{name + " total"};
  count_disagreement(symptom, weights.dtype, total, want, bound);
  verdict.fail(std::move(symptom),
               fmt::format("{}: the elements along dim from {} sum to {}, want {} ± {:.2g}", name,
                           format_shape(unravel(lane.front(), weights.shape)), total, want, bound));
}

void check_totals(LawCheck& check) {
  const Case& test = check.test();
  const Outcome own = check.run(test);
  const bool is_of_result = test.signature().has(Trait::sums_to_one);
  if (!is_of_result && test.upstream.empty()) {
    return;
  }
  const std::string name = is_of_result ? "result" : gradient_name("t");
  const auto& t = test.arg<Operand>("t");
  const Array& weights = check.output(own, name);
  require_shape(weights, t.shape);
  const std::vector<Integers> lanes = lanes_of(test);
  Verdict& verdict = check.verdict(direction_of_output(test, name));
  const Reals wanted = is_of_result ? Reals(lanes.size(), 1) : test.upstream.front().reals();
  std::map<Effort, Answer> centred_answers;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    const auto bound_with = [&](Effort effort) {
      if (!centred_answers.contains(effort)) {
        centred_answers.emplace(effort, check.answer_for(centred(test, lanes), effort));
      }
      Reals in_lane(t.size());
      for (const std::int64_t position : lanes[lane]) {
        in_lane[position] = 1;
      }
      return weighted_bound(centred_answers.at(effort), name, in_lane);
    };
    ++verdict.elements;
    if (std::isfinite(largest_in(t, lanes[lane]))) {
      judge_lane(name, weights, lanes[lane], wanted.at(lane), bound_with, verdict);
    } else {
      ++verdict.unjudged;
    }
  }
}

bool fits_totals(const Case& call) {
  return is_float(call.dtype()) && call.arg<Operand>("t").rank() > 0 && !has_empty_tensor(call);
}

}  // namespace

const Law kTotals = {.name = "totals",
                     .applies_to =
                         [](const Signature& op) {
                           return op.has(Trait::sums_to_one) || op.has(Trait::gradient_sums_to_one);
                         },
                     .visits =
                         [](const Target& target) {
                           return is_forward(target) == target.op->has(Trait::sums_to_one);
                         },
                     .fits = fits_totals,
                     .run = check_totals,
                     .cases = 24};

}  // namespace assay::property::laws
