#include "harness/process/heap.hpp"

#include <fmt/format.h>
#include <malloc.h>

namespace assay::harness {
namespace {

constexpr int kLargestKeptBlock = 32 << 20;
constexpr int kMostKeptBytes = 256 << 20;

}  // namespace

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, kLargestKeptBlock);
  mallopt(M_TRIM_THRESHOLD, kMostKeptBytes);
}

std::vector<std::string> keeping_freed_memory() {
  return {fmt::format("MALLOC_MMAP_THRESHOLD_={}", kLargestKeptBlock),
          fmt::format("MALLOC_TRIM_THRESHOLD_={}", kMostKeptBytes)};
}

}  // namespace assay::harness
