#pragma once

#include "cli/options.hpp"

namespace assay::cli {

struct ReplayFlags {
  SubjectFlags subject;
  std::vector<std::string> files;
};

/// `assay replay`.
Exit replay(const ReplayFlags& flags);

}  // namespace assay::cli
