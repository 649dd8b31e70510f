#include "property/draw/patterns.hpp"

namespace assay::property {

void add_device_family(Registry& ops) {
  ops.add("to_device", kScalar, elementwise());
  ops.add("to_device_async", kScalar, elementwise());
}

}  // namespace assay::property
