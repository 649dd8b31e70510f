#include "cli/compare.hpp"

#include "harness/error.hpp"

namespace assay::cli {

Exit compare(const CompareFlags& /*flags*/) { throw Error("compare is not written yet"); }

}  // namespace assay::cli
