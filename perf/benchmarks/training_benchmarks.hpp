#pragma once

#include <vector>

#include "perf/benchmarks/benchmark.hpp"

namespace assay::perf {

/// Training steps, optimizers and clipping; off the CPU also transfers; and on CUDA also the steps
/// as graphs, and NCCL.
std::vector<Benchmark> training_benchmarks(harness::Device device);

}  // namespace assay::perf
