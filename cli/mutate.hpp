#pragma once

#include "cli/check.hpp"

namespace assay::cli {

/// `assay mutate`: what `assay check` with these flags would catch.
Exit mutate(const CheckFlags& flags);

}  // namespace assay::cli
