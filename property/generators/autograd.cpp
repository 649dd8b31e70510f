#include "property/patterns.hpp"

namespace assay::property {

void add_autograd_family(Registry& /*ops*/) {}

}  // namespace assay::property
