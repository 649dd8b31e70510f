#include "property/patterns.hpp"

namespace assay::property {

void add_pool_family(Registry& /*ops*/) {}

}  // namespace assay::property
