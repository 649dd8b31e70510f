#pragma once

#include <filesystem>
#include <string_view>

// Where the parts of Assay are. A build folder and an installation both have bin, lib and
// share/assay, and everything is found relative to the program.
namespace assay::cli::installation {

std::string_view version();
std::filesystem::path worker_program();
std::filesystem::path op_library();
std::filesystem::path simulator();
std::filesystem::path aten_peer();
std::filesystem::path cases_folder();
std::filesystem::path reference_folder();
/// Holds the Python package `assay_peer`.
std::filesystem::path peers_folder();
/// ASSAY_PYTHON if that is set, else the Python of the build, or python3 once installed.
std::filesystem::path python();

/// An installed op library names no folder for libtorch. This lets the processes started from now
/// on find the one of `python()`, and throws if that is not the libtorch of the build. It changes
/// the environment, so the first call must come before any thread.
void expose_libtorch();

}  // namespace assay::cli::installation
