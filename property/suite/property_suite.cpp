#include "property/suite/property_suite.hpp"

#include <algorithm>
#include <iterator>

#include "property/laws/checks.hpp"
#include "property/suite/differential.hpp"

namespace assay::property {

using namespace harness;

std::vector<Check> property_checks(const std::vector<const Signature*>& ops) {
  std::vector<Check> checks;
  for (const Signature* op : ops) {
    if (op->kind == Kind::op) {
      checks.push_back({"property", "differential", op, check_against_reference, /*endless=*/true});
    }
    std::ranges::move(laws::checks_of(*op), std::back_inserter(checks));
  }
  return checks;
}

}  // namespace assay::property
