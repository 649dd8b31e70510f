#pragma once

#include "harness/case/case.hpp"
#include "harness/judge/answer.hpp"
#include "harness/judge/outcome.hpp"
#include "harness/judge/verdict.hpp"

namespace assay::cases {

using namespace harness;

/// What is kept of an answer that is too large to store.
struct Digest {
  /// The first and last elements of each output, and a few others.
  Answer samples;
  /// For each output, the sums of a few runs of its elements, each with a sign of its own. They
  /// stand for the elements that are not in the sample.
  Answer checksums;
};

/// With `whole`, the samples are all the elements.
Digest digest_of(const Answer& answer, bool whole);

Verdicts judge(const Case& test, const Digest& digest, const Outcome& outcome);

}  // namespace assay::cases
