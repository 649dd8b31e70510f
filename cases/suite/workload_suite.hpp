#pragma once

#include <string>
#include <vector>

#include "harness/run/session.hpp"

namespace assay::cases {

/// A check for each of `ops` that these case files call. The reference judges their cases.
std::vector<harness::Check> workload_checks(const std::vector<std::string>& paths,
                                            const std::vector<const harness::Signature*>& ops);

}  // namespace assay::cases
