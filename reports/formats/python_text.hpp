#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "harness/case/case.hpp"

// Pieces of Python source, for the snippets.
namespace assay::reports::python {

/// A float literal, or one of the names `inf` and `nan`.
std::string real(double value);

/// "torch.float32".
std::string_view dtype(harness::DType dtype);

struct TensorText {
  std::string expression;
  /// It had too many different values, so the first ones are repeated instead.
  bool is_cut = false;
  /// It is a view whose storage has `kGapValue` between its elements.
  bool has_gaps = false;
};

inline constexpr int kGapValue = 113;

/// An expression that makes the tensor, with its layout, out of at most `most_numbers` numbers.
TensorText tensor(const harness::Operand& operand, std::int64_t most_numbers);

/// Whether the source refers to a variable of that name.
bool uses_name(std::string_view source, std::string_view name);

/// Literals by the name of their variable.
using Literals = std::map<std::string, std::string, std::less<>>;

/// Puts in the literals of the variables that the expression uses once. Afterwards `literals` holds
/// just those that the expression still needs.
std::string inline_literals(std::string expression, Literals& literals);

/// Comment lines of plain ASCII, whatever the text holds.
std::string comment(std::string_view text);

/// The statement as lines of about 100 columns.
std::string wrapped(std::string_view statement);

}  // namespace assay::reports::python
