#pragma once

#include <cstdint>
#include <vector>

#include "cases/suite/freeze.hpp"
#include "e2e/worker/protocol.hpp"
#include "harness/run/jobs.hpp"
#include "harness/support/files.hpp"

namespace assay::e2e {

/// The reference's run of a model: its outputs, step by step, in the order of their judging.
using Trajectory = std::vector<harness::Expected>;

/// The seed of the weights and data behind the stored trajectories.
inline constexpr std::uint64_t kStoredSeed = 1;

/// A larger gradient, or a larger change of a weight, is folded onto this many sums. Both are
/// prime, so that no sum follows a row or a column.
inline constexpr std::int64_t kGradientFolds = 509;
inline constexpr std::int64_t kChangeFolds = 61;

/// Runs the reference, in a worker of its own.
Trajectory fresh_trajectory(const harness::JobOptions& workers, const nn::Recipe& recipe,
                            const Variant& variant, std::uint64_t seed);

/// Throws an Error if the file is damaged, or was made for other weights, data or settings.
Trajectory stored_trajectory(const harness::Path& cases_folder, const nn::Recipe& recipe,
                             const Variant& variant);

/// Rewrites a model's stored trajectories with today's reference.
void refresh_trajectories(const harness::JobOptions& workers, const harness::Path& cases_folder,
                          const nn::Recipe& recipe);

/// Compares the values of a model's stored trajectories with today's reference.
cases::Verification verify_trajectories(const harness::JobOptions& workers,
                                        const harness::Path& cases_folder,
                                        const nn::Recipe& recipe);

}  // namespace assay::e2e
