#include "property/patterns.hpp"

namespace assay::property {

void add_sort_family(Registry& /*ops*/) {}

}  // namespace assay::property
