#include "property/patterns.hpp"

namespace assay::property {

void add_compare_family(Registry& /*ops*/) {}

}  // namespace assay::property
