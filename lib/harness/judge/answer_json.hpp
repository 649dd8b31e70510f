#pragma once

#include <vector>

#include "harness/judge/answer.hpp"
#include "harness/support/field.hpp"

namespace assay::harness {

/// The form in which the reference sends its outputs, and in which goldens store them.
std::vector<Expected> expected_from_json(const Field& field);
Json expected_to_json(const std::vector<Expected>& outputs);

}  // namespace assay::harness
