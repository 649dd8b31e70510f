#include "property/patterns.hpp"

namespace assay::property {

void add_foreach_family(Registry& /*ops*/) {}

}  // namespace assay::property
