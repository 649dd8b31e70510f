#pragma once

#include <cstdint>
#include <span>

#include "harness/support/field.hpp"

namespace assay::harness {

/// The one MessagePack value that the bytes hold. Throws an Error if they hold anything else.
/// `Json::from_msgpack` gives the same value, but reads tensors a byte at a time.
Json unpack(std::span<const std::uint8_t> bytes);

}  // namespace assay::harness
