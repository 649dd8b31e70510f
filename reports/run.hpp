#pragma once

#include <string>

#include "harness/files.hpp"
#include "harness/result.hpp"

namespace assay::reports {

using namespace harness;

/// What reports need to know about a run, apart from its results.
struct Run {
  Path folder;
  std::string device;
  /// The flags that make `assay replay` use this run's subject, each followed by a space.
  std::string replay_flags;
};

/// Makes the folder. What an earlier run left in it moves to a subfolder `earlier-N`.
void prepare_folder(const Path& folder);

/// A new folder under `parent`, named after the time.
Path new_folder_in(const Path& parent);

/// Where a failure's case is saved, inside the run's folder.
Path failure_file(const Case& test, const std::string& law);

void save_failure(const Run& run, const Failure& failure);

/// The text as one word of a shell command.
std::string shell_word(const std::string& text);

/// The failure as several lines: what failed, the arguments, the message and how to replay it.
std::string describe_failure(const Run& run, const ResultKey& key, const Failure& failure);

/// "FAIL  scatter_add  f32 cpu forward  layout, threshold", and the arguments on a second line.
std::string describe_case(Status status, const Case& test, const std::string& device,
                          Direction direction);

/// Indents the lines of a message to stand under a heading of `describe_case`.
std::string indented(const std::string& message);

}  // namespace assay::reports
