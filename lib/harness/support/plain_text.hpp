#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "harness/support/field.hpp"

// A subject's messages and a user's names may hold any bytes, and any number of them.
namespace assay::harness {

/// What is kept of a text from a worker. docs/failures.md states both.
inline constexpr std::size_t kLongestWorkerText = 2000;
inline constexpr std::size_t kMostWorkerLines = 40;

/// Valid UTF-8 without the characters that XML forbids or a terminal obeys. Line breaks stay.
std::string printable(std::string_view text);

/// Printable, and within both limits. A long text loses its middle, because a cause stands first in
/// a C++ message and last in a Python one.
std::string bounded(std::string_view text);

/// Makes every text and key of a worker's reply `bounded`. Tensors are no text.
void bound_texts(Json& reply);

}  // namespace assay::harness
