#pragma once

#include "cli/options/options.hpp"

namespace assay::cli {

struct GoldenFlags {
  OpFlags ops;
  bool regenerate = false;
  bool thorough = false;
  int jobs = default_jobs();
};

/// `assay golden refresh`.
Exit refresh_goldens(const GoldenFlags& flags);

/// `assay golden verify`.
Exit verify_goldens(const GoldenFlags& flags);

}  // namespace assay::cli
