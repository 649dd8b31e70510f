#include "reports/snippet.hpp"

namespace assay::reports {

std::string pytorch_snippet(const harness::Case& /*test*/, const std::string& /*device*/,
                            const std::string& /*remark*/) {
  return "";
}

}  // namespace assay::reports
