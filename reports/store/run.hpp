#pragma once

#include <functional>
#include <string>

#include "harness/run/result.hpp"
#include "harness/support/files.hpp"

namespace assay::reports {

using namespace harness;

inline constexpr std::string_view kFailuresFolder = "failures";

/// What reports need to know about a run, apart from its results.
struct Run {
  Path folder;
  std::string device;
  /// The flags that make `assay replay` use this run's subject, each followed by a space.
  std::string replay_flags;
  /// A program that makes the case's call, for a bug report. The remark becomes a comment in it.
  std::function<std::string(const Case& test, const std::string& remark)> snippet;
};

/// Makes the first of stem, stem-2, stem-3... that does not exist yet.
Path make_numbered_folder(const Path& stem);

/// A new folder under `parent`, named after the time.
Path new_folder_in(const Path& parent);

/// Where a failure's case is saved, inside the run's folder.
Path failure_file(const Case& test, const std::string& law);

void save_failure(const Run& run, const Failure& failure);

/// The text as one word of a shell command.
std::string shell_word(const std::string& text);

/// "FAIL  scatter_add  f32 cpu forward".
std::string failure_heading(Status status, std::string_view op, std::string_view dtype,
                            std::string_view device, std::string_view direction);

/// The message, after the damage if that was not the first thing to be found.
std::string led_by_damage(const std::string& message, const std::vector<Symptom>& symptoms);

/// "severity: wrong", and the recorded fault of libtorch if `inherited` names one.
std::string describe_grade(Severity severity, std::string_view inherited);

/// "FAIL  scatter_add  f32 cpu forward  layout, threshold", and the arguments on a second line.
std::string describe_case(Status status, const Case& test, const std::string& device,
                          Direction direction);

/// Indents the lines of a message to stand under a heading of `describe_case`.
std::string indented(const std::string& message);

}  // namespace assay::reports
