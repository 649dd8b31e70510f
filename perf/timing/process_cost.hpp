#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace assay::perf {

/// What a command took, together with all the processes that it started.
struct ProcessCost {
  bool succeeded = false;
  double seconds = 0;
  double cpu_seconds = 0;
  /// The sum of each process's peak resident memory. The kernel's own figure is that of the
  /// largest alone, and would hide growth in the others behind libtorch.
  std::int64_t peak_bytes = 0;
};

/// Runs a program to its end, with all that it prints going to `log`.
ProcessCost run_process(std::vector<std::string> arguments, const std::filesystem::path& log);

}  // namespace assay::perf
