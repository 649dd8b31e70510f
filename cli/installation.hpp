#pragma once

#include <filesystem>
#include <string_view>

// Where the parts of this build are.
namespace assay::cli::installation {

std::string_view version();
std::filesystem::path worker_program();
std::filesystem::path op_library();
std::filesystem::path simulator();
std::filesystem::path cases_folder();
std::filesystem::path reference_folder();
/// ASSAY_PYTHON if that is set, else the Python of the build.
std::filesystem::path python();

}  // namespace assay::cli::installation
