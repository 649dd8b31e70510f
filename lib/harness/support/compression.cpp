#include "harness/support/compression.hpp"

#include <zlib.h>

#include "harness/support/error.hpp"

namespace assay::harness {

Bytes compressed(const Bytes& bytes) {
  uLongf size = compressBound(bytes.size());
  Bytes stream(size);
  if (const int code = compress(stream.data(), &size, bytes.data(), bytes.size()); code != Z_OK) {
    throw Error("could not compress: {}", zError(code));
  }
  stream.resize(size);
  return stream;
}

Bytes decompressed(const Bytes& stream, std::size_t size) {
  Bytes bytes(size);
  uLongf written = size;
  const int code = uncompress(bytes.data(), &written, stream.data(), stream.size());
  if (code != Z_OK || written != size) {
    throw Error("expected a zlib stream of {} bytes", size);
  }
  return bytes;
}

}  // namespace assay::harness
