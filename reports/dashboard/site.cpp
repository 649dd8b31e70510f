#include "reports/dashboard/site.hpp"

namespace assay::reports::dashboard {

Site write_site(const harness::Path& /*folder*/, const std::vector<harness::Path>& /*runs*/,
                const std::vector<harness::Path>& /*baselines*/) {
  return {};
}

}  // namespace assay::reports::dashboard
