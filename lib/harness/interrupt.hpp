#pragma once

#include <exception>

namespace assay::harness {

/// Unwinds a check that was waiting for a worker when the user asked to stop.
struct Interrupted : std::exception {};

/// From now on SIGINT and SIGTERM only set a flag, so that the results so far can be written.
/// A second signal ends the process.
void catch_interrupts();

bool interrupted();

}  // namespace assay::harness
