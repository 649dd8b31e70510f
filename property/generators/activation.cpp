#include "property/patterns.hpp"

namespace assay::property {

void add_activation_family(Registry& /*ops*/) {}

}  // namespace assay::property
