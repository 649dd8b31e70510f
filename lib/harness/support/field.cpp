#include "harness/support/field.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "harness/catalogue/signature.hpp"
#include "harness/support/error.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

std::string brief(const Json& value) {
  if (value.is_array()) {
    return fmt::format("a list of {}", value.size());
  }
  if (value.is_object()) {
    return "an object";
  }
  constexpr std::size_t kLongest = 40;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

}  // namespace

Field::Field(const Json& value, std::string path) : value_(&value), path_(std::move(path)) {}

void Field::fail(std::string_view reason) const {
  throw Error("{}: {}", path_.empty() ? "top level" : path_, reason);
}

void Field::fail_expecting(std::string_view what) const {
  fail(fmt::format("expected {} but received {}", what, brief(*value_)));
}

void Field::require_object() const {
  if (!value_->is_object()) {
    fail_expecting("an object");
  }
}

std::string Field::path_to(std::string_view key) const {
  std::string path;
  path.reserve(path_.size() + 1 + key.size());
  if (!path_.empty()) {
    path.append(path_).push_back('.');
  }
  path.append(key);
  return path;
}

Field Field::operator[](std::string_view key) const {
  require_object();
  const auto found = value_->find(key);
  if (found == value_->end()) {
    throw Error("{}: is missing", path_to(key));
  }
  return Field(*found, path_to(key));
}

std::optional<Field> Field::find(std::string_view key) const {
  require_object();
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) {
    return std::nullopt;
  }
  return Field(*found, path_to(key));
}

std::vector<std::string> Field::keys() const {
  require_object();
  return mapped(value_->get_ref<const Json::object_t&>(), &Json::object_t::value_type::first);
}

void Field::allow_only(std::span<const std::string_view> known) const {
  require_object();
  for (auto entry = value_->begin(); entry != value_->end(); ++entry) {
    if (std::ranges::find(known, entry.key()) == known.end()) {
      throw Error("{}: is unknown; did you mean '{}'?", path_to(entry.key()),
                  nearest_name(entry.key(), known));
    }
  }
}

void Field::allow_only(std::initializer_list<std::string_view> known) const {
  allow_only(std::span(known.begin(), known.size()));
}

void Field::require_format(int newest) const {
  if (!find("format")) {
    throw Error(R"({}: is missing; add "format": {})", path_to("format"), newest);
  }
  const Field format = (*this)["format"];
  if (format.integer_in(1, std::numeric_limits<int>::max()) > newest) {
    format.fail(fmt::format("is {}, but this version of Assay reads up to {}; upgrade Assay",
                            format.integer(), newest));
  }
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) {
    fail_expecting("a list");
  }
  std::vector<Field> fields;
  fields.reserve(value_->size());
  for (const Json& item : *value_) {
    fields.emplace_back(item, path_ + '[' + std::to_string(fields.size()) + ']');
  }
  return fields;
}

std::int64_t Field::integer() const {
  constexpr double kExactLimit = 0x1p53;
  if (value_->is_number_float()) {
    const auto number = value_->get<double>();
    if (number == std::trunc(number) && std::abs(number) <= kExactLimit) {
      return static_cast<std::int64_t>(number);
    }
  } else if (value_->is_number_unsigned()) {
    if (std::in_range<std::int64_t>(value_->get<std::uint64_t>())) {
      return value_->get<std::int64_t>();
    }
  } else if (value_->is_number_integer()) {
    return value_->get<std::int64_t>();
  }
  fail_expecting("a 64-bit integer");
}

std::int64_t Field::integer_in(std::int64_t lowest, std::int64_t highest) const {
  const std::int64_t number = integer();
  if (number < lowest || number > highest) {
    fail_expecting(fmt::format("an integer from {} to {}", lowest, highest));
  }
  return number;
}

std::vector<std::int64_t> Field::integers() const { return mapped(items(), &Field::integer); }

double Field::real() const {
  if (value_->is_number()) {
    return value_->get<double>();
  }
  if (value_->is_string()) {
    // strtod also knows the spellings of other languages: NaN, Infinity, +inf.
    const std::string& word = text();
    char* end = nullptr;
    const double number = std::strtod(word.c_str(), &end);
    if (*end == '\0' && !std::isfinite(number) && word.find_first_of("nN") != std::string::npos) {
      return number;
    }
  }
  fail_expecting(R"(a number, "nan", "inf" or "-inf")");
}

const std::string& Field::text() const {
  if (!value_->is_string()) {
    fail_expecting("text");
  }
  return value_->get_ref<const std::string&>();
}

std::vector<std::string> Field::texts() const { return mapped(items(), &Field::text); }

Json real_to_json(double value) {
  if (std::isnan(value)) {
    return "nan";
  }
  if (std::isinf(value)) {
    return value > 0 ? "inf" : "-inf";
  }
  return value;
}

}  // namespace assay::harness
