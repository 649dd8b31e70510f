#pragma once

#include <cstdint>

#include "harness/c_worker/library.hpp"

// The peer that calls ATen directly. It is a plug-in, so that it works on the very tensors that
// Assay's op library was timed on, and so that the worker need not link libtorch.
namespace assay::perf {

/// Makes `count` calls of `op`, whose C arguments are `slots`. If `digest` is not null it gets the
/// mean magnitude of one more call's result. Returns null, or a message that lasts until the next
/// call.
using AtenRepeat = const char* (*)(const char* op, const harness::Slot* slots, std::int64_t count,
                                   double* digest);

inline constexpr const char* kAtenRepeatSymbol = "assay_aten_repeat";

}  // namespace assay::perf
