#include "e2e/judge/verdicts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/judge/judge.hpp"

namespace assay::e2e {
namespace {

using harness::Array;
using harness::Expected;
using harness::Outcome;
using harness::Status;
using harness::Verdict;

constexpr double kLargestFinalShare = 0.9;
constexpr int kWarmUpSteps = 2;

/// An output's name without its step.
std::string_view subject_of(std::string_view name) { return name.substr(name.find(": ") + 2); }

/// The sums of the elements whose row-major positions are equal modulo `width`.
Array fold(const Array& array, std::int64_t width) {
  std::vector<double> sums(std::min(array.size(), width));
  const std::vector<double> values = array.reals();
  for (std::size_t position = 0; position < values.size(); ++position) {
    sums[position % sums.size()] += values[position];
  }
  return Array::of(array.dtype, {std::ssize(sums)}, sums);
}

Array length_of(const Array& array) {
  const std::vector<double> values = array.reals();
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return Array::of(array.dtype, {}, std::array{std::sqrt(squares)});
}

/// Each element's change, times its part of a gradient that is turned downhill and scaled to a root
/// mean square of 1.
Array descent_of(const Array& change, const Array& gradient) {
  const double size = length_of(gradient).real(0) / std::sqrt(gradient.size());
  std::vector<double> values = change.reals();
  for (std::int64_t index = 0; index < change.size(); ++index) {
    values[index] *= size == 0 ? 0 : -gradient.real(index) / size;
  }
  return Array::of(change.dtype, change.shape, values);
}

/// What an outcome has for the trajectory's output of that name.
std::optional<Array> counterpart(const Outcome& outcome, const std::string& name) {
  const std::string_view subject = subject_of(name);
  const auto change_behind = [&](std::string_view what) {
    return outcome.find(
        std::string(name).replace(name.size() - subject.size(), what.size(), output::kChangeOf));
  };
  if (subject.starts_with(output::kDistanceOf)) {
    const Array* change = change_behind(output::kDistanceOf);
    return change == nullptr ? std::nullopt : std::optional(length_of(*change));
  }
  if (subject.starts_with(output::kDescentOf)) {
    const Array* change = change_behind(output::kDescentOf);
    const Array* gradient =
        outcome.find(at_step(1, output::kGradientOf, subject.substr(output::kDescentOf.size())));
    if (change == nullptr || gradient == nullptr || change->shape != gradient->shape) {
      return std::nullopt;
    }
    return fold(descent_of(*change, *gradient), kChangeFolds);
  }
  const Array* found = outcome.find(name);
  if (found == nullptr) {
    return std::nullopt;
  }
  if (subject.starts_with(output::kGradientOf)) {
    return fold(*found, kGradientFolds);
  }
  return subject.starts_with(output::kChangeOf) ? fold(*found, kChangeFolds) : *found;
}

Verdict judge_transfers(const std::vector<harness::Transfer>& transfers, std::int64_t steps) {
  Verdict verdict{.direction = kTraining, .transfers = 0};
  std::int64_t loss_reads = 0;
  for (const auto& [phase, kind, source, count] : transfers) {
    *verdict.transfers += count;
    if (phase == kLossRead && kind == "download") {
      loss_reads += count;
    } else {
      verdict.fail("host transfer", fmt::format("{} in {}, by {}: {} in {} steps", kind, phase,
                                                source, count, steps));
    }
  }
  // This also shows that the observer is awake.
  if (loss_reads != steps) {
    verdict.fail("loss reads", fmt::format("the observer saw {} downloads for {} reads of the loss",
                                           loss_reads, steps));
  }
  return verdict;
}

Verdict judge_flatness(const Outcome& outcome, std::string_view what) {
  const std::vector<double> counts = series_of(outcome, what);
  if (std::ssize(counts) <= kWarmUpSteps) {
    return skipped(fmt::format("the subject does not count {}", what));
  }
  Verdict verdict{kTraining};
  for (std::size_t index = kWarmUpSteps + 1; index < counts.size(); ++index) {
    if (counts[index] > counts[kWarmUpSteps]) {
      verdict.fail("leak",
                   fmt::format("step {}: {} {}, up from {} at step {}", index + 1, counts[index],
                               what, counts[kWarmUpSteps], kWarmUpSteps + 1));
    }
  }
  return verdict;
}

}  // namespace

std::vector<double> series_of(const Outcome& outcome, std::string_view what) {
  std::vector<double> series;
  for (const auto& [name, values] : outcome.outputs) {
    if (subject_of(name) == what && values.size() == 1) {
      series.push_back(values.real(0));
    }
  }
  return series;
}

std::vector<double> losses_of(const Trajectory& trajectory) {
  std::vector<double> losses;
  for (const Expected& expected : trajectory) {
    if (subject_of(expected.name) == output::kLoss) {
      losses.push_back(expected.want.real(0));
    }
  }
  return losses;
}

Verdict skipped(std::string reason) {
  return {.direction = kTraining, .status = Status::skip, .message = std::move(reason)};
}

Verdict verdict_on(const harness::Problem& problem) {
  const std::string_view cause =
      problem.status == Status::fail ? "refused" : name_of(problem.status);
  return {kTraining, problem.status, std::string(cause), problem.message};
}

Verdict judge_progress(const Outcome& outcome) {
  Verdict verdict{kTraining};
  if (!outcome.damage.empty()) {
    verdict.fail("incomplete step", outcome.damage.front());
  }
  const std::vector<double> losses = series_of(outcome, output::kLoss);
  const auto wild = std::ranges::find_if(losses, [](double loss) { return !std::isfinite(loss); });
  if (losses.empty()) {
    verdict.fail("no loss", "the loss is no single number");
  } else if (wild != losses.end()) {
    verdict.fail("loss not finite",
                 fmt::format("step {}: the loss is {}", wild - losses.begin() + 1, *wild));
  } else if (losses.back() >= kLargestFinalShare * losses.front()) {
    verdict.fail("no progress",
                 fmt::format("the loss went from {:.6g} to {:.6g}, not below {} of its start",
                             losses.front(), losses.back(), kLargestFinalShare));
  }
  return verdict;
}

harness::Verdicts judge_residency(const Outcome& outcome, harness::Device device) {
  if (device.type == harness::DeviceType::cpu) {
    return {skipped("residency is not applicable on the cpu")};
  }
  Verdict places{kTraining};
  if (!outcome.misplaced.empty()) {
    places.fail("off the device",
                fmt::format("{} is not on {}", outcome.misplaced.front(), name_of(device)));
  }
  const std::int64_t steps = std::ssize(series_of(outcome, output::kLoss));
  return {places, outcome.transfers ? judge_transfers(*outcome.transfers, steps)
                                    : skipped("the subject has no observer of host transfers")};
}

harness::Verdicts judge_resources(const Outcome& outcome, harness::Device device) {
  harness::Verdicts verdicts = {judge_flatness(outcome, output::kLiveHandles)};
  if (device.type != harness::DeviceType::cpu) {
    verdicts.push_back(judge_flatness(outcome, output::kDeviceBytes));
  }
  return verdicts;
}

Verdict judge_trajectory(const Outcome& outcome, const Trajectory& trajectory) {
  Verdict verdict{kTraining};
  for (const Expected& expected : trajectory) {
    if (const std::optional<Array> got = counterpart(outcome, expected.name)) {
      judge_output(expected, *got, verdict);
    } else {
      verdict.fail("", expected.name + " is missing");
    }
    if (is_failure(verdict.status)) {
      verdict.cause = "departs from the reference";
      if (const Array* whole = outcome.find(expected.name);
          whole != nullptr && whole->size() > expected.want.size()) {
        verdict.message += fmt::format(" (folded from {})", harness::format_shape(whole->shape));
      }
      break;
    }
  }
  return verdict;
}

Verdict judge_likeness(const Outcome& outcome, const Outcome& twin, std::string_view twin_name,
                       Trajectory trajectory) {
  for (Expected& expected : trajectory) {
    const std::optional<Array> want = counterpart(twin, expected.name);
    if (!want || want->size() != expected.want.size()) {
      return skipped(fmt::format("{} failed", twin_name));
    }
    expected.want = *want;
  }
  Verdict verdict = judge_trajectory(outcome, trajectory);
  if (is_failure(verdict.status)) {
    verdict.cause = fmt::format("differs from {}", twin_name);
    verdict.message = fmt::format("against {}, {}", twin_name, verdict.message);
  }
  return verdict;
}

Verdict judge_agreement(const std::vector<Outcome>& ranks) {
  Verdict verdict{kTraining};
  for (const auto& [name, values] : ranks.front().outputs) {
    for (std::size_t rank = 1; rank < ranks.size() && is_float(values.dtype); ++rank) {
      const Array* other = ranks[rank].find(name);
      if (other == nullptr || *other != values) {
        verdict.fail("ranks disagree",
                     fmt::format("{} differs between ranks 0 and {}", name, rank));
      }
    }
  }
  return verdict;
}

}  // namespace assay::e2e
