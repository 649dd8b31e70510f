#include "property/patterns.hpp"

namespace assay::property {

void add_shape_family(Registry& /*ops*/) {}

}  // namespace assay::property
