#pragma once

// What the tests can ask the stand-in for CUDA's runtime.

extern "C" {

/// Launched directly or by a graph. None of them computes anything.
int stub_kernels_run();

/// The stream of the last kernel that was launched or captured. Null is the default stream.
const void* stub_last_stream();

/// The stream whose cuBLAS workspace was released last. Asking forgets it.
const void* stub_take_released_workspace();

/// Whether `waiting` has been made to wait for an event of `awaited`.
bool stub_has_waited(const void* waiting, const void* awaited);
}
