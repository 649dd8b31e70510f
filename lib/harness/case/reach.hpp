#pragma once

#include <cstdint>

#include "harness/judge/verdict.hpp"

namespace assay::harness {

/// Which of a check's cases a subject took. A case's size is the elements of its largest tensor, or
/// 0 if one of them is empty.
struct Reach {
  /// Cases of more than one element, of which something was judged.
  std::int64_t judged = 0;
  std::int64_t largest_judged = 0;
  /// Cases of more than one element that the subject called unsupported.
  std::int64_t refused = 0;
  std::int64_t largest_refused = 0;

  void add(const Case& test, const Verdict& verdict);
  void operator+=(const Reach& other);
};

}  // namespace assay::harness
