#include "reports/formats/python_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace assay::reports::python {
namespace {

using namespace harness;

constexpr std::size_t kNowhere = std::string::npos;

/// Python reads a literal as a double, which the dtype then rounds. The short form is used where
/// that gives the element back.
std::string element(const Array& array, std::int64_t index) {
  if (!is_float(array.dtype)) {
    return array.text(index);
  }
  const double exact = array.real(index);
  const double shortened = std::strtod(array.text(index).c_str(), nullptr);
  const bool is_faithful =
      round_to(array.dtype, shortened) == exact && std::abs(shortened) <= info(array.dtype).largest;
  return real(is_faithful ? shortened : exact);
}

std::string flat_tensor(const Array& array, const Integers& indices) {
  std::vector<std::string> numbers;
  numbers.reserve(indices.size());
  for (const std::int64_t index : indices) {
    numbers.push_back(element(array, index));
  }
  return fmt::format("torch.tensor([{}], dtype={})", fmt::join(numbers, ", "), dtype(array.dtype));
}

/// Whether `count` elements from `first` have the bits of those from `second`.
bool are_equal(const Array& array, std::int64_t first, std::int64_t second, std::int64_t count) {
  const std::size_t size = info(array.dtype).item_size;
  return std::memcmp(&array.bytes[first * size], &array.bytes[second * size], count * size) == 0;
}

/// The length of the shortest prefix that gives the array when repeated, or else its size.
std::int64_t period_of(const Array& array, std::int64_t longest) {
  for (std::int64_t period = 1; period <= longest && period < array.size(); ++period) {
    if (are_equal(array, 0, period, array.size() - period)) {
      return period;
    }
  }
  return array.size();
}

/// Where each run of equal elements starts. It stops after one more than `most`.
Integers starts_of_runs(const Array& array, std::int64_t most) {
  Integers starts = {0};
  for (std::int64_t index = 1; index < array.size() && std::ssize(starts) <= most; ++index) {
    if (!are_equal(array, index - 1, index, 1)) {
      starts.push_back(index);
    }
  }
  return starts;
}

std::string by_runs(const Array& array, const Integers& starts) {
  Integers lengths;
  for (std::size_t run = 0; run < starts.size(); ++run) {
    lengths.push_back((run + 1 < starts.size() ? starts[run + 1] : array.size()) - starts[run]);
  }
  return fmt::format("{}.repeat_interleave(torch.tensor([{}]))", flat_tensor(array, starts),
                     fmt::join(lengths, ", "));
}

std::string by_prefix(const Array& array, std::int64_t length) {
  Integers indices;
  for (std::int64_t index = 0; index < length; ++index) {
    indices.push_back(index);
  }
  std::string text = flat_tensor(array, indices);
  if (length < array.size()) {
    text += fmt::format(".repeat({})", (array.size() + length - 1) / length);
    text += array.size() % length == 0 ? "" : fmt::format("[:{}]", array.size());
  }
  return text;
}

TensorText dense_tensor(const Array& array, std::int64_t most_numbers) {
  // A few values read better in full than as a pattern.
  constexpr std::int64_t kFew = 8;
  const std::int64_t size = array.size();
  const std::string shape = fmt::format("[{}]", fmt::join(array.shape, ", "));
  if (size == 0) {
    return {fmt::format("torch.empty({}, dtype={})", shape, dtype(array.dtype))};
  }
  if (array.shape.empty()) {
    return {fmt::format("torch.tensor({}, dtype={})", element(array, 0), dtype(array.dtype))};
  }
  const std::int64_t period = period_of(array, most_numbers);
  if (period == 1 && size > 1) {
    return {
        fmt::format("torch.full({}, {}, dtype={})", shape, element(array, 0), dtype(array.dtype))};
  }
  const Integers starts = starts_of_runs(array, most_numbers / 2);
  const std::int64_t numbers_for_runs = 2 * std::ssize(starts);
  const std::string reshape = array.rank() == 1 ? "" : fmt::format(".reshape({})", shape);
  if (numbers_for_runs + kFew < period && numbers_for_runs <= most_numbers) {
    return {by_runs(array, starts) + reshape};
  }
  const bool in_full = size <= std::min(period + kFew, most_numbers);
  return {by_prefix(array, in_full ? size : std::min(period, most_numbers)) + reshape,
          /*is_cut=*/period > most_numbers};
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Where the variable stands, as opposed to a longer name, an attribute, a keyword or a string.
std::vector<std::size_t> uses_of(std::string_view name, std::string_view expression) {
  std::vector<std::size_t> uses;
  for (std::size_t at = expression.find(name); at != kNowhere; at = expression.find(name, at + 1)) {
    const char before = at == 0 ? ' ' : expression[at - 1];
    const std::string_view after = expression.substr(at + name.size());
    if (!is_name_letter(before) && before != '.' && before != '"' && !after.starts_with('=') &&
        (after.empty() || !is_name_letter(after.front()))) {
      uses.push_back(at);
    }
  }
  return uses;
}

/// Turns `("none", "mean")[name]` into the chosen word. `at` and `end` enclose the name.
bool choose_word(std::string& expression, std::size_t at, std::size_t end,
                 const std::string& index) {
  const std::size_t start = expression.find_last_of("([", at - 2);
  std::size_t word = start + 1;
  for (std::int64_t number = 0; word < at; ++number) {
    const std::size_t word_end = expression.find('"', word + 1) + 1;
    if (index == std::to_string(number)) {
      expression.replace(start, end + 1 - start, expression.substr(word, word_end - word));
      return true;
    }
    word = expression.find('"', word_end);
  }
  return false;
}

/// Replaces one use of a variable, and the conversion or choice around it. Returns false where the
/// name reads better.
bool inline_use(std::string& expression, std::size_t at, std::size_t end,
                const std::string& literal) {
  const std::string before = expression.substr(0, at);
  const bool is_converted = expression.compare(end, 1, ")") == 0;
  const auto replace_call = [&](std::string_view opening, const std::string& value) {
    expression.replace(at - opening.size(), end + 1 - at + opening.size(), value);
  };
  if (before.ends_with("\")[") || before.ends_with("\"][")) {
    return choose_word(expression, at, end, literal);
  }
  if (before.ends_with("if ")) {
    return false;
  }
  if (is_converted && before.ends_with("bool(")) {
    replace_call("bool(", literal == "0" ? "False" : "True");
  } else if (is_converted && before.ends_with("float(")) {
    const bool is_integer = literal.find_first_of(".en") == kNowhere;
    replace_call("float(", is_integer ? literal + ".0" : literal);
  } else {
    expression.replace(at, end - at, literal);
  }
  return true;
}

}  // namespace

std::string real(double value) {
  if (std::isnan(value)) {
    return "nan";
  }
  const std::string text = fmt::to_string(value);
  return text.find_first_of(".en") == kNowhere ? text + ".0" : text;
}

std::string_view dtype(DType dtype) {
  static const std::map<DType, std::string_view> names = {
      {DType::f16, "torch.float16"}, {DType::bf16, "torch.bfloat16"}, {DType::f32, "torch.float32"},
      {DType::f64, "torch.float64"}, {DType::i32, "torch.int32"},     {DType::i64, "torch.int64"}};
  return names.at(dtype);
}

TensorText tensor(const Operand& operand, std::int64_t most_numbers) {
  if (!operand.layout || *operand.layout == Layout{row_major_strides(operand.shape)}) {
    return dense_tensor(operand, most_numbers);
  }
  const Layout& layout = *operand.layout;
  const std::int64_t extent = std::max(storage_extent(operand.shape, layout), layout.offset);
  Array storage = Array::of(operand.dtype, {extent}, Reals{kGapValue});
  std::vector<bool> is_element(extent);
  const Integers positions = storage_positions(operand.shape, layout);
  for (std::int64_t index = 0; index < std::ssize(positions); ++index) {
    storage.copy_element(positions[index], operand, index);
    is_element[positions[index]] = true;
  }
  TensorText text = dense_tensor(storage, most_numbers);
  text.has_gaps = std::ranges::count(is_element, false) > 0;
  text.expression += fmt::format(".as_strided([{}], [{}]{})", fmt::join(operand.shape, ", "),
                                 fmt::join(layout.strides, ", "),
                                 layout.offset == 0 ? "" : fmt::format(", {}", layout.offset));
  return text;
}

bool uses_name(std::string_view source, std::string_view name) {
  return !uses_of(name, source).empty();
}

std::string inline_literals(std::string expression, Literals& literals) {
  Literals needed;
  for (const auto& [name, literal] : literals) {
    const std::vector<std::size_t> uses = uses_of(name, expression);
    const bool is_inlined =
        uses.size() == 1 && inline_use(expression, uses[0], uses[0] + name.size(), literal);
    if (!is_inlined && !uses.empty()) {
      needed[name] = literal;
    }
  }
  literals = std::move(needed);
  return expression;
}

std::string comment(std::string_view text) {
  constexpr std::string_view kPlusMinus = "±";
  std::string lines;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (lines.empty() || lines.back() == '\n') {
      lines += "# ";
    }
    if (text.substr(at).starts_with(kPlusMinus)) {
      lines += "+/-";
      at += kPlusMinus.size() - 1;
    } else {
      lines += text[at] == '\n' || (text[at] >= ' ' && text[at] <= '~') ? text[at] : '?';
    }
  }
  return lines.empty() || lines.back() == '\n' ? lines : lines + '\n';
}

std::string wrapped(std::string_view statement) {
  constexpr std::size_t kWidth = 92;
  // Up to here a comma may be outside brackets, among the names that are assigned.
  constexpr std::size_t kNarrowest = 30;
  const std::string indent(statement.find_first_not_of(' ') + 4, ' ');
  std::string lines;
  while (statement.size() > kWidth) {
    const std::size_t comma = statement.rfind(", ", kWidth);
    if (comma == kNowhere || comma < kNarrowest) {
      break;
    }
    lines += fmt::format("{},\n{}", statement.substr(0, comma), indent);
    statement.remove_prefix(comma + 2);
  }
  return fmt::format("{}{}\n", lines, statement);
}

}  // namespace assay::reports::python
