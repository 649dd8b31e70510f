#include "property/patterns.hpp"

namespace assay::property {

void add_loss_family(Registry& /*ops*/) {}

}  // namespace assay::property
