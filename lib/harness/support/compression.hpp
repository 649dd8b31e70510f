#pragma once

#include "harness/tensor/array.hpp"

namespace assay::harness {

/// A zlib stream.
Bytes compressed(const Bytes& bytes);

/// Throws an Error unless the stream holds exactly `size` bytes.
Bytes decompressed(const Bytes& stream, std::size_t size);

}  // namespace assay::harness
