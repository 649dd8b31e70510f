#include "cli/merge.hpp"

#include "harness/error.hpp"

namespace assay::cli {

Exit merge(const MergeFlags& /*flags*/) { throw Error("merge is not written yet"); }

}  // namespace assay::cli
