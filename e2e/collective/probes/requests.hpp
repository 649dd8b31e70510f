#pragma once

#include "harness/c_worker/server.hpp"

namespace assay::property::collective {

std::optional<harness::Outcome> answer_request(const harness::Tensors& tensors,
                                               const harness::Field& request);

}  // namespace assay::property::collective
