#include "harness/execution/switches.hpp"

#include "harness/error.hpp"

namespace assay::harness {

void apply_switches(const Library& library, const SubjectOptions& options) {
  if (options.raw) {
    if (library.api().set_workarounds == nullptr) {
      throw Error("--raw needs {}set_workarounds, which the subject lacks", options.prefix);
    }
    library.api().set_workarounds(0);
  }
}

}  // namespace assay::harness
