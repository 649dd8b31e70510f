#pragma once

#include <string>
#include <vector>

#include "cli/commands/check.hpp"

namespace assay::cli {

inline const std::vector<std::string> kSuiteNames = {"golden", "property", "e2e", "runtime",
                                                     "collective"};

bool has_suite(const CheckFlags& flags, std::string_view name);

/// The checks of the chosen suites that the filters leave.
std::vector<Check> matching_checks(const CheckFlags& flags, const std::vector<DType>& dtypes);

/// The same, but throws if there are none in any shard. The run's own shard may have none.
std::vector<Check> select_checks(const CheckFlags& flags, const std::vector<DType>& dtypes);

/// What the checks are about, each once and in their order.
std::vector<Topic> topics_of(const std::vector<Check>& checks);

}  // namespace assay::cli
