#pragma once

// Streams and events are libtorch's generic ones, which compile without CUDA's headers.

#include <c10/core/Event.h>
#include <c10/core/Stream.h>

struct AssayStreamOpaque {
  c10::Stream stream;
};

struct AssayEventOpaque {
  c10::Event event;
};
