#include "property/patterns.hpp"

namespace assay::property {

void add_binary_family(Registry& ops) {
  ops.add("add", kExtreme | kScalar | kLongBackward, promoting());
}

}  // namespace assay::property
