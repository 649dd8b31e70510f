#pragma once

#include <filesystem>
#include <string_view>

#include "harness/process/worker.hpp"

// Where the parts of Assay are. A build folder and an installation both have bin, lib and
// share/assay, and everything is found relative to the program.
namespace assay::cli::installation {

std::string_view version();
std::filesystem::path program();
std::filesystem::path worker_program();
std::filesystem::path op_library();
std::filesystem::path simulator();
std::filesystem::path aten_peer();
std::filesystem::path cases_folder();
std::filesystem::path reference_folder();
/// Holds the Python package `assay_peer`.
std::filesystem::path peers_folder();
/// ASSAY_PYTHON if that is set, else the Python of the build if that is here, else python3.
std::filesystem::path python();

/// Runs a module of the package `assay`, with `--catalogue` and then these arguments.
harness::Command python_module(const std::string& module,
                               const std::vector<std::string>& arguments);

/// Whether the op library cannot find its libtorch by itself, as in a bundle.
bool needs_library_path();

/// Where an installed op library would not find its libtorch, as on another host, this lets the
/// processes started from now on find the one of `python()`, and throws if that is another version.
/// It changes the environment, so the first call must come before any thread.
void expose_libtorch();

}  // namespace assay::cli::installation
