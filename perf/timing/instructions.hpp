#pragma once

#include "perf/timing/rounds.hpp"

namespace assay::perf {

/// Has callgrind count one call of each side that the subject's worker runs, for the benchmarks
/// that ask for it. Where callgrind cannot run, that is recorded as a skip.
void count_instructions(const Entrant& entrant);

}  // namespace assay::perf
