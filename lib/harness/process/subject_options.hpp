#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/tensor/device.hpp"

namespace assay::harness {

/// What a subject worker holds, fixed at its launch.
struct SubjectOptions {
  /// Starts the worker, which gets the other options as one more argument.
  std::vector<std::string> command;
  /// Its "NAME=value" entries.
  std::vector<std::string> environment;
  /// For the C worker.
  std::filesystem::path library;
  std::string prefix = "assay_";
  Device device;
  /// Switches the library's workarounds off.
  bool raw = false;
  /// A PrivateUse1 back end, which is loaded after the library. Empty: none.
  std::filesystem::path plugin;
  /// Lets f32 products on CUDA use TF32.
  bool tf32 = false;
  /// Asks for deterministic algorithms.
  bool deterministic = false;
  /// The only back end that attention may use. Empty: any.
  std::string attention;
  /// The whole symbol of each function that is not the prefix and its name.
  std::map<std::string, std::string> symbols;
  /// The functions to treat as missing, each with the reason.
  std::map<std::string, std::string> left_out;
};

/// The options as one argument of the worker's command line.
std::string encode(const SubjectOptions& options);
SubjectOptions decode_subject_options(const std::string& text);

}  // namespace assay::harness
