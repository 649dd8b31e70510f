#include "cli/bench.hpp"

#include "harness/error.hpp"

namespace assay::cli {

Exit bench(const BenchFlags& /*flags*/) { throw Error("bench is not written yet"); }

}  // namespace assay::cli
