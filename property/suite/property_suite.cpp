#include "property/suite/property_suite.hpp"

#include <algorithm>

#include "harness/support/append.hpp"
#include "property/laws/checks.hpp"
#include "property/suite/large_index.hpp"

namespace assay::property {
namespace {

using namespace harness;

void add_differentials(const Signature* op, const std::vector<std::string>& asked_for,
                       std::vector<Check>& checks) {
  const auto add = [&](const std::string& name, std::optional<Direction> only) {
    const auto run = [only](Session& session) { check_against_reference(session, only); };
    checks.push_back({"property", name, op, run, /*endless=*/true});
  };
  add("differential", std::nullopt);
  for (const Direction direction : kAllDirections) {
    const std::string name = std::string("differential-").append(name_of(direction));
    const bool applies = direction <= last_direction(*op, DType::f32);
    if (applies && std::ranges::count(asked_for, name) > 0) {
      add(name, direction);
    }
  }
}

}  // namespace

std::vector<Check> property_checks(const std::vector<const Signature*>& ops,
                                   const std::vector<std::string>& asked_for) {
  std::vector<Check> checks;
  for (const Signature* op : ops) {
    if (op->kind == Kind::op) {
      add_differentials(op, asked_for, checks);
    }
    append(checks, laws::checks_of(*op));
    if (std::ranges::count(asked_for, kLargeIndexCheck) > 0 && can_be_copied(*op)) {
      checks.push_back({"property", std::string(kLargeIndexCheck), op, check_large_indices});
    }
  }
  return checks;
}

}  // namespace assay::property
