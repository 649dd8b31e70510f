#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/support/field.hpp"

namespace assay::harness {

using Path = std::filesystem::path;

/// Refuses a file of more than 64 MiB.
std::string read_file(const Path& path);

/// Replaces the file in one step, so that a reader or a crash never sees half of it.
void write_file(const Path& path, std::string_view content);

/// Parses a JSON file and hands it to `read`. Errors, those of `read` too, start with the path.
/// Comments are allowed; repeated keys and nesting deeper than 32 are refused.
void read_json_file(const Path& path, const std::function<void(const Field&)>& read);

/// Indented JSON in which lists of plain values stay on one line.
std::string format_json(const Json& value);

/// The sorted files of a folder that have the extension; a file gives itself.
std::vector<Path> files_in(const Path& path, std::string_view extension);

}  // namespace assay::harness
