#include "harness/case/reach.hpp"

#include <algorithm>
#include <optional>

#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

/// Empty for a call that has neither tensors nor a shape, such as one of `arange`.
std::optional<std::int64_t> size_of(const Case& test) {
  Integers sizes =
      mapped(operands_of(test), [](const auto& named) { return named.operand->size(); });
  if (const auto shape = test.args.find("shape"); sizes.empty() && shape != test.args.end()) {
    if (const auto* dims = std::get_if<Integers>(&shape->second)) {
      sizes.push_back(element_count(*dims));
    }
  }
  if (sizes.empty()) {
    return std::nullopt;
  }
  const auto [least, most] = std::ranges::minmax(sizes);
  return least == 0 ? 0 : most;
}

bool has_layout(const Case& test) {
  return std::ranges::any_of(operands_of(test),
                             [](const auto& named) { return named.operand->layout.has_value(); });
}

}  // namespace

void Reach::add(const Case& test, const Verdict& verdict) {
  if (verdict.status == Status::unsupported) {
    // A call of unknown size counts as the least that is not trivial. One with a layout may have
    // been refused for that, which says nothing about its size.
    if (const std::int64_t size = size_of(test).value_or(2); size > 1 && !has_layout(test)) {
      *this += {.refused = 1, .largest_refused = size};
    }
  } else if (verdict.elements > verdict.unjudged) {
    if (const std::int64_t size = size_of(test).value_or(verdict.elements); size > 1) {
      *this += {.judged = 1, .largest_judged = size};
    }
  }
}

void Reach::operator+=(const Reach& other) {
  judged += other.judged;
  largest_judged = std::max(largest_judged, other.largest_judged);
  refused += other.refused;
  largest_refused = std::max(largest_refused, other.largest_refused);
}

}  // namespace assay::harness
