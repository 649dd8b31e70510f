#pragma once

#include <chrono>
#include <exception>

namespace assay::harness {

/// Unwinds a check that was waiting for a worker when the run was interrupted.
struct Interrupted : std::exception {};

/// From now on SIGINT and SIGTERM only set a flag, so that the results so far can be written.
/// A second signal ends the process.
void catch_interrupts();

/// From that time on, the run counts as interrupted without any signal.
void interrupt_at(std::chrono::steady_clock::time_point deadline);

bool interrupted();
bool interrupted_by_signal();

}  // namespace assay::harness
