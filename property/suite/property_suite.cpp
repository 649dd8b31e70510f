#include "property/suite/property_suite.hpp"

#include <algorithm>
#include <iterator>

#include "property/laws/checks.hpp"
#include "property/suite/differential.hpp"

namespace assay::property {
namespace {

using namespace harness;

Check differential(const Signature* op, std::string name, std::optional<Direction> only) {
  const auto run = [only](Session& session) { check_against_reference(session, only); };
  return {"property", std::move(name), op, run, /*endless=*/true};
}

void add_differentials(const Signature* op, const std::vector<std::string>& asked_for,
                       std::vector<Check>& checks) {
  checks.push_back(differential(op, "differential", std::nullopt));
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    const std::string name = std::string("differential-").append(name_of(direction));
    const bool applies = direction == Direction::forward || op->differentiable();
    if (applies && std::ranges::count(asked_for, name) > 0) {
      checks.push_back(differential(op, name, direction));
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
    std::ranges::move(laws::checks_of(*op), std::back_inserter(checks));
  }
  return checks;
}

}  // namespace assay::property
