#include "harness/process/heap.hpp"

#include <fmt/format.h>
#include <malloc.h>

namespace assay::harness {
namespace {

constexpr int kMostKeptBytes = 512 << 20;

}  // namespace

void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, kMostKeptBytes);
}

std::vector<std::string> keeping_freed_memory() {
  return {"MALLOC_MMAP_MAX_=0", fmt::format("MALLOC_TRIM_THRESHOLD_={}", kMostKeptBytes)};
}

}  // namespace assay::harness
