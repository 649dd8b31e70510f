#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/run/known.hpp"
#include "harness/run/result.hpp"

// The examples are for the reports. No status depends on them.
namespace assay::harness {

/// A case, or null where none stands for the comparison, and the law that it was held to, if any.
struct Occasion {
  const Case* test;
  std::string law;
};

/// For a verdict that `known` covers whole. Each finding is graded by the outputs that it covers.
void note_known_failure(Result& result, const Match& known, const Verdict& verdict,
                        const Occasion& occasion);

/// For a skipped case, if it was kept from the subject because one of `findings` is a crash.
void note_known_crash(Result& result, const std::vector<KnownFinding>& findings,
                      const Verdict& verdict, const Occasion& occasion);

/// The best for each op and finding, which are all that a run stores.
std::set<const KnownExample*> best_examples(const Results& results);

}  // namespace assay::harness
