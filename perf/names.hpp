#pragma once

#include <string_view>

#include "reports/speed/timings.hpp"

// The names that the driver and the workers must agree on.
namespace assay::perf {

using reports::kControlCounters;
using reports::kSubjectSide;

/// The subject through the C++ header.
inline constexpr std::string_view kHeaderSide = "header";
/// The subject without its workarounds.
inline constexpr std::string_view kRawSide = "raw";
inline constexpr std::string_view kAtenSide = "aten";

inline bool runs_in_python(std::string_view side) { return side.starts_with("pytorch"); }

// The benchmarks that the others' rates are held against.
inline constexpr std::string_view kCopyCeiling = "ceiling/copy";
inline constexpr std::string_view kCachedCopyCeiling = "ceiling/copy-cached";
inline constexpr std::string_view kMatmulCeiling = "ceiling/matmul";

}  // namespace assay::perf
