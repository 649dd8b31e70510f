#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "harness/case/case.hpp"
#include "harness/support/field.hpp"

namespace assay::harness {

inline constexpr int kProtocolVersion = 1;

/// The version of a subject, and those of the libraries that it computes with, by name. One may be
/// "unknown".
using Versions = std::map<std::string, std::string>;

/// What a subject says in reply to `describe`. Without lists, it is asked for every op in the
/// common dtypes.
struct Description {
  using Names = std::optional<std::set<std::string, std::less<>>>;

  std::string name;
  Versions versions;
  Names ops;
  Names dtypes;
  Names requests;
  bool takes_layouts = true;
  /// The keys of a case that a subject has to know of: "tangent", "within" and "copies".
  std::set<std::string, std::less<>> takes;
  /// Why it lacks a dtype here, by the dtype's name.
  std::map<std::string, std::string, std::less<>> lacks;
  /// As the reference takes them. Null if there are none.
  std::shared_ptr<const Json> conventions;
  /// A subject that compiles for each shape asks for fewer cases by default.
  std::optional<std::int64_t> cases_per_op;
  std::optional<std::int64_t> ops_per_run;

  /// Why the case is not to be sent, if it is not.
  [[nodiscard]] std::optional<std::string> lack_for(const Case& test) const;
  [[nodiscard]] bool lists(DType dtype) const;
  [[nodiscard]] bool serves(std::string_view request) const;
};

/// Throws an Error that says what is wrong with the reply.
Description description_from_json(const Json& reply);

}  // namespace assay::harness
