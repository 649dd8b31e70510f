#include "cli/installation.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/error.hpp"
#include "harness/files.hpp"
#include "harness/worker.hpp"

namespace assay::cli::installation {
namespace {

using namespace harness;

constexpr int kManifestFormat = 1;

/// share/assay/installation.json, which CMake writes.
struct Manifest {
  std::string python;
  /// The version that the host's torch must have. Empty where the op library finds its own.
  std::string torch;
};

Path prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

/// In a build folder these are links into the sources.
Path shared(std::string_view name) { return weakly_canonical(prefix() / "share" / "assay" / name); }

Manifest read_manifest() {
  Manifest manifest;
  read_json_file(shared("installation.json"), [&](const Field& document) {
    document.require_format(kManifestFormat);
    manifest = {document["python"].text(), document["torch"].text()};
  });
  return manifest;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> libtorch_folders(const std::string& version) {
  Worker host({{python(), reference_folder() / "assay_host.py", version}}, Seconds(0));
  std::vector<std::string> folders = Field(host.description())["libraries"].texts();
  for (const std::string& folder : folders) {
    if (folder.find_first_of(":;") != std::string::npos) {
      throw Error("libtorch cannot be loaded from {}, whose name has a : or a ;", folder);
    }
  }
  return folders;
}

}  // namespace

std::string_view version() { return ASSAY_VERSION; }

Path worker_program() { return prefix() / "bin" / "assay-worker"; }

Path op_library() { return prefix() / "lib" / "libassay.so"; }

Path simulator() { return prefix() / "lib" / "libassay_sim.so"; }

Path aten_peer() { return prefix() / "lib" / "libassay_aten_peer.so"; }

Path cases_folder() { return shared("cases"); }

Path reference_folder() { return shared("python"); }

Path peers_folder() { return shared("peers"); }

Path python() {
  const std::string chosen = variable("ASSAY_PYTHON");
  return chosen.empty() ? read_manifest().python : chosen;
}

void expose_libtorch() {
  static bool exposed = false;
  if (exposed) {
    return;
  }
  if (const std::string torch = read_manifest().torch; !torch.empty()) {
    std::vector<std::string> folders = libtorch_folders(torch);
    if (const std::string inherited = variable("LD_LIBRARY_PATH"); !inherited.empty()) {
      folders.push_back(inherited);
    }
    setenv("LD_LIBRARY_PATH", fmt::format("{}", fmt::join(folders, ":")).c_str(), 1);
  }
  exposed = true;
}

}  // namespace assay::cli::installation
