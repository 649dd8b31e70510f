#include "property/runtime/probes/requests.hpp"

namespace assay::property::runtime {

std::optional<harness::Outcome> answer_request(const harness::Tensors& /*tensors*/,
                                               const harness::Field& /*request*/) {
  return std::nullopt;
}

}  // namespace assay::property::runtime
