#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cases/suite/store.hpp"
#include "harness/run/jobs.hpp"

namespace assay::cases {

/// Makes the generated inputs of an op's goldens.
struct InputSource {
  std::function<std::vector<Case>(const Signature&, Reference&)> small;
  /// As `SampledGolden::input`.
  std::function<std::vector<Json>(const Signature&, Reference&)> sampled;
};

/// Rewrites the ops' goldens with today's answers. Generated inputs are kept; `new_inputs` is asked
/// only for an op that has none, or if `regenerate`. Typed inputs are read again.
void refresh_goldens(Jobs& jobs, const Path& cases_folder, const Ops& ops,
                     const InputSource& new_inputs, bool regenerate);

struct Verification {
  std::int64_t cases = 0;
  std::vector<std::string> problems;
};

/// Compares the stored answers, and the typed cases' values, with today's reference. Unless it is
/// `thorough`, it takes only every tenth sampled golden of an op.
Verification verify_goldens(Jobs& jobs, const Path& cases_folder, const Ops& ops, bool thorough);

/// How a stored answer departs from a fresh one; empty if by no more than a quarter of its bound.
std::optional<std::string> drift(const Answer& stored, const Answer& fresh);

}  // namespace assay::cases
