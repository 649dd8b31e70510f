#pragma once

#include <string>
#include <vector>

#include "cli/commands/check.hpp"

// What a run leaves out for a subject that compiles for each shape.
namespace assay::cli {

/// Lifts the limits of `settings.subject` where the flags ask for more, and applies the rest.
void ration(const CheckFlags& flags, Settings& settings, std::vector<Check>& checks);

std::vector<std::string> remarks_on_rations(const Description& subject);

}  // namespace assay::cli
