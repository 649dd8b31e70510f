#include "property/patterns.hpp"

namespace assay::property {

void add_device_family(Registry& /*ops*/) {}

}  // namespace assay::property
