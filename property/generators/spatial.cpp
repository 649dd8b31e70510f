#include "property/patterns.hpp"

namespace assay::property {

void add_spatial_family(Registry& /*ops*/) {}

}  // namespace assay::property
