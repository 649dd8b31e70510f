#pragma once

#include <string>
#include <vector>

#include "e2e/models/recipe.hpp"
#include "harness/run/jobs.hpp"
#include "harness/run/session.hpp"

namespace assay::e2e {

struct Options {
  harness::JobOptions workers;
  std::filesystem::path cases_folder;
  /// A Hugging Face folder of a GPT-NeoX checkpoint to train. Empty: none.
  std::filesystem::path weights;
  /// Adds runs from the session's seed, for which the reference trains too, and pythia-70m.
  bool thorough = false;
  /// The names that the user gave. Off CUDA, pythia-70m trains only if it is among them.
  std::vector<std::string> asked_for;
};

/// How filters and results know a model. The recipe must outlive it.
harness::Topic topic_of(const nn::Recipe& recipe);

/// Throws an Error if the checkpoint cannot be trained.
std::vector<harness::Check> checks(const Options& options);

}  // namespace assay::e2e
