#include "property/collective/probes/requests.hpp"

namespace assay::property::collective {

std::optional<harness::Outcome> answer_request(const harness::Tensors& /*tensors*/,
                                               const harness::Field& /*request*/) {
  return std::nullopt;
}

}  // namespace assay::property::collective
