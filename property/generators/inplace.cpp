#include "property/patterns.hpp"

namespace assay::property {

void add_inplace_family(Registry& /*ops*/) {}

}  // namespace assay::property
