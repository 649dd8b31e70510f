#pragma once

#include <map>
#include <optional>
#include <string>

#include "property/draw/generate.hpp"

namespace assay::property::laws {

/// Where the independent samples of a call lie.
struct BatchDims {
  /// The dim of each argument that holds samples. The other arguments are shared by all.
  std::map<std::string, std::int64_t> arguments;
  /// The dim of the first result, and that of the later ones.
  std::int64_t first_result = 0;
  std::int64_t later_results = 0;
};

/// Whether some calls of the op have a batch.
bool can_have_batch(const Signature& op);

/// Empty if the call has no batch, or if its samples act on one another.
std::optional<BatchDims> batch_dims(const Case& call);

}  // namespace assay::property::laws
