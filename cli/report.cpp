#include "cli/report.hpp"

#include "harness/error.hpp"

namespace assay::cli {

Exit report(const ReportFlags& /*flags*/) { throw Error("report is not written yet"); }

}  // namespace assay::cli
