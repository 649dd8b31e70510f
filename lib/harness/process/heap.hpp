#pragma once

#include <string>
#include <vector>

namespace assay::harness {

/// Freed arrays then stay in the heap, so that the next ones need no new pages.
void keep_freed_memory();

/// The entries of an environment that do the same for a worker.
std::vector<std::string> keeping_freed_memory();

}  // namespace assay::harness
