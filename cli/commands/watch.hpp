#pragma once

#include <string>
#include <vector>

#include "cli/options/options.hpp"

namespace assay::cli {

struct WatchFlags {
  std::string out;
  /// Where to save the model's calls. Empty: nowhere.
  std::string workload;
  bool with_data = false;
  Severity fail_on = Severity::edge;
  std::string script;
  std::vector<std::string> arguments;
};

/// `assay watch`: hands the process over to Python.
Exit watch(const WatchFlags& flags);

}  // namespace assay::cli
