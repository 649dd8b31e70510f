#pragma once

#include <cstdint>
#include <string_view>

#include "harness/run/result.hpp"

// What a run may claim to have checked. A case that was run is not yet one that was judged.
namespace assay::harness {

/// Whether a result shows anything of its topic. One of the golden or the property suite needs a
/// judged element for that.
constexpr bool has_judged(std::string_view suite, Status status, std::int64_t judged_elements) {
  return was_run(status) && (judged_elements > 0 || (suite != "golden" && suite != "property"));
}

inline bool has_judged(const ResultKey& key, const Result& result) {
  return has_judged(key.suite, result.status, result.elements - result.unjudged);
}

/// The results of a whole run, without the passes that mean nothing. They become `unsupported`
/// where the subject took only trivial cases of an op in that dtype and direction, and `skip` for
/// an op of which no element was judged. An op whose large cases were refused gets a note.
Results without_empty_passes(Results results);

/// Whether the op library's `unsupported:` message tells of a missing kernel, and not of a limit
/// that the user set or that the machine has.
bool tells_of_missing_kernel(std::string_view message);

}  // namespace assay::harness
