#include "cli/installation.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/process/heap.hpp"
#include "harness/process/worker.hpp"
#include "harness/support/append.hpp"
#include "harness/support/error.hpp"
#include "harness/support/files.hpp"

namespace assay::cli::installation {
namespace {

using namespace harness;

constexpr int kManifestFormat = 1;

/// The libtorch that an installed op library was built against.
struct Libtorch {
  /// Empty in a build folder, and where there is no op library.
  std::string version;
  /// The file that states the version, relative to the folder.
  Path version_file;
  Path folder;
};

/// share/assay/installation.json, which CMake writes. A bundle's names no place.
struct Manifest {
  Path python;
  Libtorch libtorch;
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
    const Field libtorch = document["libtorch"];
    manifest = {
        document["python"].text(),
        {libtorch["version"].text(), libtorch["version_file"].text(), libtorch["folder"].text()}};
  });
  return manifest;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Unlike `exists`, this does not throw for a path in another user's home.
bool is_readable(const Path& path) { return access(path.c_str(), R_OK) == 0; }

Path libtorch_link() { return prefix() / "lib" / "assay" / "libtorch"; }

/// An upgrade may have replaced what the folder held at the build.
bool holds(const Path& folder, const Libtorch& wanted) {
  if (folder.empty() || !is_readable(folder / wanted.version_file)) {
    return false;
  }
  const std::string text = read_file(folder / wanted.version_file);
  return text.find(fmt::format("'{}'", wanted.version)) != std::string::npos ||
         text.find(fmt::format("\"{}\"", wanted.version)) != std::string::npos;
}

/// Follows the op library's RUNPATH: the link comes first.
bool op_library_finds(const Libtorch& libtorch) {
  return holds(exists(libtorch_link()) ? libtorch_link() : libtorch.folder, libtorch);
}

std::vector<std::string> folders_in_python(const std::string& version) {
  Worker host({{python(), reference_folder() / "assay_host.py", version}}, Seconds(0));
  std::vector<std::string> folders = Field(host.description())["libraries"].texts();
  for (const std::string& folder : folders) {
    if (folder.find_first_of(":;") != std::string::npos) {
      throw Error("libtorch cannot be loaded from {}, whose name has a : or a ;", folder);
    }
  }
  return folders;
}

void add_to_library_path(std::vector<std::string> folders) {
  if (const std::string inherited = variable("LD_LIBRARY_PATH"); !inherited.empty()) {
    folders.push_back(inherited);
  }
  setenv("LD_LIBRARY_PATH", fmt::format("{}", fmt::join(folders, ":")).c_str(), 1);
}

}  // namespace

std::string_view version() { return ASSAY_VERSION; }

Path program() { return prefix() / "bin" / "assay"; }

Path worker_program() { return prefix() / "bin" / "assay-worker"; }

Path op_library() { return prefix() / "lib" / "libassay.so"; }

Path simulator() { return prefix() / "lib" / "libassay_sim.so"; }

Path aten_peer() { return prefix() / "lib" / "libassay_aten_peer.so"; }

Path cases_folder() { return shared("cases"); }

Path reference_folder() { return shared("python"); }

Path peers_folder() { return shared("peers"); }

Path python() {
  if (std::string chosen = variable("ASSAY_PYTHON"); !chosen.empty()) {
    return chosen;
  }
  const Path of_build = read_manifest().python;
  return is_readable(of_build) ? of_build : "python3";
}

Command python_module(const std::string& module, const std::vector<std::string>& arguments) {
  // A wheel has no such folder, because Python finds the package by itself.
  const Path package = shared("package");
  Command command{{python(), "-P", "-m", module, "--catalogue", shared("catalogue.json")},
                  {python_path({exists(package) ? package : Path(), reference_folder()})}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  append(command.environment, keeping_freed_memory());
  return command;
}

bool needs_library_path() {
  const Libtorch libtorch = read_manifest().libtorch;
  return !libtorch.version.empty() && !op_library_finds(libtorch);
}

void expose_libtorch() {
  static bool exposed = false;
  if (exposed) {
    return;
  }
  if (needs_library_path()) {
    const Libtorch libtorch = read_manifest().libtorch;
    try {
      add_to_library_path(folders_in_python(libtorch.version));
    } catch (const Error& error) {
      throw Error("cannot find libtorch {}: {}, or make {} a link to that libtorch's folder",
                  libtorch.version, error.what(), libtorch_link().string());
    }
  }
  exposed = true;
}

}  // namespace assay::cli::installation
