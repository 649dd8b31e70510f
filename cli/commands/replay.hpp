#pragma once

#include "cli/options/options.hpp"

namespace assay::cli {

struct ReplayFlags {
  SubjectFlags subject;
  std::vector<std::string> files;
  Severity fail_on = Severity::edge;
};

/// `assay replay`.
Exit replay(const ReplayFlags& flags);

}  // namespace assay::cli
