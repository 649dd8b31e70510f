#include "property/runtime/suite.hpp"

namespace assay::property::runtime {

std::vector<harness::Check> checks() { return {}; }

}  // namespace assay::property::runtime
