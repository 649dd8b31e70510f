#pragma once

#include <optional>
#include <string>

#include "harness/judge/answer.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::harness {

/// How the output breaks its validity rule, as text to follow its name; empty if it does not.
/// The outcome must hold the output, in the expected dtype and shape.
std::optional<std::string> violation_of_rule(const Case& test, const Expected& expected,
                                             const Outcome& outcome);

}  // namespace assay::harness
