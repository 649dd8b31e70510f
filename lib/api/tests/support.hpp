#pragma once

#include <gtest/gtest.h>

#include <assay/assay.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace assay::inline ASSAY_API_MODE::test {

using Doubles = std::vector<double>;
using Integers = std::vector<std::int64_t>;

inline Doubles values(const Tensor& tensor) { return tensor.to_vector<double>(); }

/// Holds when `action` throws an Error whose message contains `text`.
template <class Action>
testing::AssertionResult refuses(std::string_view text, Action action) {
  try {
    action();
  } catch (const Error& error) {
    const bool found = std::string_view(error.what()).find(text) != std::string_view::npos;
    return testing::AssertionResult(found) << "the error is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace assay::inline ASSAY_API_MODE::test
