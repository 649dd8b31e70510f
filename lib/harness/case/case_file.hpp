#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/support/files.hpp"

namespace assay::harness {

/// Right values that a person typed, which stand in for the reference's.
struct TypedWant {
  /// By output name. Each array is flat, i64 or f64, and repeated to fill its output.
  std::map<std::string, Array> values;
  double rtol = 0;
  double atol = 0;
};

struct TypedCase {
  Case test;
  std::string about;
  std::optional<TypedWant> want;
  /// The law to hold the case to, if it is not to be judged by its values.
  std::string check;
};

TypedCase typed_case_from_json(const Field& field);

/// A case of a file, before its seeded fills take their memory.
struct CaseEntry {
  std::shared_ptr<const Json> json;
  /// Where in its file it is, for messages.
  std::string place;

  [[nodiscard]] TypedCase read() const;
};

/// A file holds one case, or several under `cases`. Errors of `visit` start with its path too.
void for_each_case(const Path& path, const std::function<void(const CaseEntry&)>& visit);
std::vector<TypedCase> read_case_file(const Path& path);

std::string case_file_text(const Case& test, const std::string& about, const std::string& check);

}  // namespace assay::harness
