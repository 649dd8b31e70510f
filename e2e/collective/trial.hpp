#pragma once

#include <cstdint>
#include <vector>

#include "e2e/collective/probes/call.hpp"

namespace assay::property::collective {

struct TrialOptions {
  Route route;
  Operation operation;
  harness::DType dtype;
  int size;
  int root = 0;
  std::uint64_t seed = 0;
  /// Adds a tensor that the back ends send in several pieces.
  bool thorough = false;
};

/// Inputs in many layouts for which no step rounds or overflows, in whichever order the ranks are
/// combined. The same options give the same trial in every process.
struct Trial {
  /// One for each rank.
  std::vector<Share> shares;
  /// What every rank must hold afterwards.
  std::vector<harness::Array> results;
};

Trial make_trial(const TrialOptions& options);

}  // namespace assay::property::collective
