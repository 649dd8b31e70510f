#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Statistics that go by order alone, because times have a long tail.
namespace assay::reports {

/// The one-sided p-value of the Mann-Whitney test that `high` tends to exceed `low`.
double rank_sum_p(std::span<const double> low, std::span<const double> high);

/// The smallest that `rank_sum_p` can be for samples of these sizes.
double least_rank_sum_p(std::size_t low_size, std::size_t high_size);

/// The Hodges-Lehmann estimate of how far `high` lies above `low`, which goes with that test.
double median_difference(std::span<const double> low, std::span<const double> high);

/// How many of `size` sorted values lie below the 95% confidence interval of their median, and as
/// many above. With fewer than 6, even the whole range is less sure than that.
std::size_t values_outside_median_interval(std::size_t size);

/// Holm's correction for making all these tests at once.
std::vector<double> holm_corrected(std::span<const double> p_values);

}  // namespace assay::reports
