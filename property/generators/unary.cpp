#include "property/patterns.hpp"

namespace assay::property {

void add_unary_family(Registry& ops) {
  ops.add("log1p", kExtreme, elementwise({{"t", at_least(-1)}}));
}

}  // namespace assay::property
