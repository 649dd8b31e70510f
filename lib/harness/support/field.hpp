#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay::harness {

using Json = nlohmann::json;

/// A JSON value and the path to it. Whatever is not as asked for throws an Error with that path.
class Field {
 public:
  explicit Field(const Json& value, std::string path = "");

  [[noreturn]] void fail(std::string_view reason) const;
  /// Fails with "expected <what> but received <the value>".
  [[noreturn]] void fail_expecting(std::string_view what) const;

  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  Field operator[](std::string_view key) const;
  /// Empty if the key is missing or null.
  [[nodiscard]] std::optional<Field> find(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  /// Refuses other keys, so that a misspelt one is not silently ignored.
  void allow_only(std::span<const std::string_view> known) const;
  void allow_only(std::initializer_list<std::string_view> known) const;
  /// Refuses a document whose `format` is missing or newer than `newest`.
  void require_format(int newest) const;

  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::int64_t integer_in(std::int64_t lowest, std::int64_t highest) const;
  [[nodiscard]] std::vector<std::int64_t> integers() const;
  /// A number, or one of "nan", "inf" and "-inf".
  [[nodiscard]] double real() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  void require_object() const;
  [[nodiscard]] std::string path_to(std::string_view key) const;

  const Json* value_;
  std::string path_;
};

/// The inverse of `Field::real`.
Json real_to_json(double value);

}  // namespace assay::harness
