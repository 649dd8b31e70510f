#pragma once

#include "ops/types.hpp"

namespace assay::ops {

/// `t.backward(grad)`, bit for bit. libtorch's engine is made for devices and threads: around each
/// node it saves, sets and restores all thread-local state, which costs more than a small op does.
/// So a graph that lies on the CPU and has no hooks is run here, node by node in the engine's
/// order. With the workarounds off every graph goes to the engine, so that it can be audited too.
void run_backward(const Tensor& t, Tensor grad);

}  // namespace assay::ops
