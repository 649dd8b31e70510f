#include "property/patterns.hpp"

namespace assay::property {

void add_tensor_family(Registry& /*ops*/) {}

}  // namespace assay::property
