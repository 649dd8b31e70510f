#include "property/patterns.hpp"

namespace assay::property {

void add_create_family(Registry& /*ops*/) {}

}  // namespace assay::property
