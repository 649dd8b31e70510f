#include "property/patterns.hpp"

namespace assay::property {

void add_conv_family(Registry& /*ops*/) {}

}  // namespace assay::property
