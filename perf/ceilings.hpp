#pragma once

#include <string_view>

// The benchmarks that the others' rates are held against.
namespace assay::perf {

inline constexpr std::string_view kCopyCeiling = "ceiling/copy";
inline constexpr std::string_view kCachedCopyCeiling = "ceiling/copy-cached";
inline constexpr std::string_view kMatmulCeiling = "ceiling/matmul";

/// A call that touches no more than this is held against the cached copy.
inline constexpr double kMostCachedBytes = 16 << 20;

}  // namespace assay::perf
