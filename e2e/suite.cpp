#include "e2e/suite.hpp"

namespace assay::e2e {

std::vector<harness::Check> checks(const Options&) { return {}; }

}  // namespace assay::e2e
