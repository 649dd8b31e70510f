#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/options/options.hpp"

namespace assay::cli {

/// A subject's settings file: its prefix, the functions that it spells otherwise, and those that
/// are left out.
class SubjectSettings {
 public:
  /// Reads the file of `--settings`, if there is one. `--prefix` goes before the file's.
  explicit SubjectSettings(const SubjectFlags& flags);

  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  /// These two are for SubjectOptions.
  [[nodiscard]] std::map<std::string, std::string> symbols() const;
  [[nodiscard]] const std::map<std::string, std::string>& left_out() const { return reasons_; }

  /// Throws if the library has none of the symbols that a rule of `rename` makes.
  void require_renamed_symbols(Subject& subject) const;

  /// A line for each reason to leave functions out.
  [[nodiscard]] std::string summary() const;

 private:
  struct Renamed {
    /// The key of `rename` that applies.
    std::string rule;
    std::string spelling;
  };

  void read_renames(const Field& rules);
  void read_left_out(const Field& rules);

  std::string file_;
  std::string prefix_;
  /// Both by the function's name.
  std::map<std::string_view, Renamed> renamed_;
  std::map<std::string, std::string> reasons_;
};

/// The `unsupported:` message for a function that the subject lacks, or that is left out.
std::optional<std::string> absence_of(std::string_view function, Subject& subject);

}  // namespace assay::cli
