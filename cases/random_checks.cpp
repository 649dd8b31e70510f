#include "cases/random_checks.hpp"

namespace assay::cases {

void check_random_op(harness::Session& session) {
  session.record(session.op().dtypes.front(),
                 {.status = harness::Status::skip, .message = "random ops have no checks"});
}

}  // namespace assay::cases
