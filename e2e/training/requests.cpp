#include "e2e/training/requests.hpp"

namespace assay::e2e {

std::optional<harness::Outcome> answer_request(const harness::Tensors& /*tensors*/,
                                               const harness::Field& /*request*/) {
  return std::nullopt;
}

}  // namespace assay::e2e
