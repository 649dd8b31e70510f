#pragma once

#include <string_view>

#include "e2e/collective/probes/call.hpp"
#include "e2e/collective/ranks.hpp"

namespace assay::property::collective {

/// Every rank must end with the exact result, and with the memory around its views untouched.
void check_results(harness::Session& session, Ranks& ranks, Route route, Operation operation,
                   harness::DType dtype);

/// The last rank is killed, and the others' next call must be an error, not a hang or a crash.
void check_lost_peer(harness::Session& session, Ranks& ranks);

/// One of the worker's sets of rules for NCCL, which needs `gpus` GPUs.
void check_nccl_rules(harness::Session& session, Ranks& ranks, std::string_view rules, int gpus);

}  // namespace assay::property::collective
