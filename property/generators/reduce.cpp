#include "property/patterns.hpp"

namespace assay::property {

void add_reduce_family(Registry& ops) {
  ops.add("sum_dim", kExtreme | kOffset | kScalar | kLong | kHuge, along_dim());
}

}  // namespace assay::property
