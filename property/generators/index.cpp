#include "property/patterns.hpp"

namespace assay::property {

void add_index_family(Registry& /*ops*/) {}

}  // namespace assay::property
