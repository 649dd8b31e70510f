#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace assay::harness {

/// Ordered so that the status of many comparisons is the greatest of theirs.
enum class Status : std::uint8_t { skip, unsupported, pass, known, fail, timeout, crash };

inline constexpr std::array<std::string_view, 7> kStatusNames = {
    "skip", "unsupported", "pass", "known", "fail", "timeout", "crash"};

constexpr std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

constexpr bool is_failure(Status status) { return status >= Status::fail; }

/// Whether the subject really ran the case.
constexpr bool was_run(Status status) { return status >= Status::pass; }

}  // namespace assay::harness
