#pragma once

#include <vector>

#include "harness/jobs.hpp"
#include "harness/session.hpp"

namespace assay::e2e {

struct Options {
  harness::JobOptions workers;
  std::filesystem::path cases_folder;
  /// A Hugging Face folder of a GPT-NeoX checkpoint to train. Empty: none.
  std::filesystem::path weights;
  /// Adds the runs that need a GPU's speed.
  bool thorough = false;
};

std::vector<harness::Check> checks(const Options& options);

}  // namespace assay::e2e
