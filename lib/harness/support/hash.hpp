#pragma once

#include <cstdint>
#include <string_view>

namespace assay::harness {

/// FNV-1a with a final mix. Unlike std::hash it is the same everywhere, as seeds must be.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

}  // namespace assay::harness
