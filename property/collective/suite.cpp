#include "property/collective/suite.hpp"

namespace assay::property::collective {

std::vector<harness::Check> checks(const harness::JobOptions&) { return {}; }

}  // namespace assay::property::collective
