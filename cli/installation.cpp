#include "cli/installation.hpp"

#include <cstdlib>

namespace assay::cli::installation {
namespace {

using Path = std::filesystem::path;

Path program_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace

std::string_view version() { return ASSAY_VERSION; }

Path worker_program() { return program_folder() / "assay-worker"; }

Path op_library() { return program_folder().parent_path() / "lib" / "libassay.so"; }

Path simulator() { return op_library().replace_filename("libassay_sim.so"); }

Path cases_folder() { return Path(ASSAY_SOURCE_DIR) / "cases"; }

Path reference_folder() { return Path(ASSAY_SOURCE_DIR) / "reference" / "src"; }

Path python() {
  const char* chosen = std::getenv("ASSAY_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : ASSAY_PYTHON;
}

}  // namespace assay::cli::installation
