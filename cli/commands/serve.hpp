#pragma once

#include "cli/options/options.hpp"

namespace assay::cli {

struct ServeFlags {};

/// `assay serve`: the judge and the reports, for the Python package. Standard input is a socket.
Exit serve(const ServeFlags& flags);

}  // namespace assay::cli
