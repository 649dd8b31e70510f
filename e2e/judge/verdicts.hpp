#pragma once

/// What is asserted of a training run, each as a verdict on the outcome of a "train" request.

#include <vector>

#include "e2e/judge/trajectory.hpp"
#include "harness/judge/outcome.hpp"
#include "harness/judge/verdict.hpp"

namespace assay::e2e {

/// All results of the suite are filed under this direction.
inline constexpr harness::Direction kTraining = harness::Direction::backward;

/// A scalar output at each step that has it.
std::vector<double> series_of(const harness::Outcome& outcome, std::string_view what);
std::vector<double> losses_of(const Trajectory& trajectory);

harness::Verdict skipped(std::string reason);
harness::Verdict verdict_on(const harness::Problem& problem);

/// The loss is finite and ends below 0.9 of its start, and every weight always has a gradient.
harness::Verdict judge_progress(const harness::Outcome& outcome);

/// Every tensor is on the device, and the host hears of nothing but the loss.
harness::Verdicts judge_residency(const harness::Outcome& outcome, harness::Device device);

/// Live handles and device memory do not grow after warm-up.
harness::Verdicts judge_resources(const harness::Outcome& outcome, harness::Device device);

/// A failure names the first step that departs, and the first tensor in it.
harness::Verdict judge_trajectory(const harness::Outcome& outcome, const Trajectory& trajectory);

/// The outcome is as near to `twin`, which `twin_name` describes, as it must be to the reference.
harness::Verdict judge_likeness(const harness::Outcome& outcome, const harness::Outcome& twin,
                                std::string_view twin_name, Trajectory trajectory);

/// Every rank has the same loss, gradients and weights as the first, bit for bit.
harness::Verdict judge_agreement(const std::vector<harness::Outcome>& ranks);

}  // namespace assay::e2e
