#include "cli/nightly/stage_results.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace assay::cli::nightly {
namespace {

using namespace harness;

/// The words of the suites and of the op library.
constexpr std::array<std::string_view, 2> kWantOfAGpu = {"no GPU", "no CUDA device"};

bool lacked_a_gpu(const Result& result) {
  return result.not_run > 0 && std::ranges::any_of(kWantOfAGpu, [&](std::string_view words) {
           return result.reason.find(words) != std::string::npos;
         });
}

}  // namespace

bool is_worked_around(const ResultKey& key, const Results& plain) {
  const auto found = plain.find(key);
  if (found == plain.end()) {
    return false;
  }
  const Result& result = found->second;
  return was_run(result.status) && !is_failure(result.status);
}

void excuse_worked_around(Results& raw, const Results& plain) {
  for (auto& [key, result] : raw) {
    if (!is_failure(result.status) || !is_worked_around(key, plain)) {
      continue;
    }
    result.status = Status::known;
    result.known.insert("worked-around");
    for (const Failure& failure : result.failures) {
      result.known_cases += failure.count;
      result.notes.push_back(std::string(name_of(failure.status)) + ": " + failure.message);
    }
    result.failures.clear();
  }
}

bool compared_nothing(const Results& results) {
  bool was_tried = false;
  for (const auto& [key, result] : results) {
    // A law can hold without any kernel, as when an invalid call is refused.
    if (key.check != "values" && key.check != "differential") {
      continue;
    }
    if (was_run(result.status)) {
      return false;
    }
    was_tried = true;
  }
  return was_tried;
}

void require_gpu(Results& results) {
  for (auto& [key, result] : results) {
    if (lacked_a_gpu(result)) {
      result.status = std::max(result.status, Status::fail);
      result.failures.push_back({Status::fail,
                                 "no GPU",
                                 "skipped although this run has a GPU: " + result.reason,
                                 {},
                                 "",
                                 result.not_run});
    }
  }
}

}  // namespace assay::cli::nightly
