#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "e2e/models/pythia.hpp"
#include "harness/tensor/safetensors_index.hpp"

namespace assay::e2e {

/// A GPT-NeoX model in a Hugging Face folder: config.json, and model.safetensors or the files that
/// model.safetensors.index.json lists.
class Checkpoint {
 public:
  /// Reads the configuration and checks that every weight is there, in its shape. Throws an Error
  /// that names the file, and the setting or the weight.
  explicit Checkpoint(const std::filesystem::path& folder);

  [[nodiscard]] const nn::PythiaConfig& config() const { return config_; }

  /// In f32. Other tensors of the file, such as masks and rotary tables, are left alone.
  [[nodiscard]] nn::NamedTensors weights(Device device) const;

  /// Trains on the start of `text`. Ids beyond the vocabulary wrap around.
  [[nodiscard]] nn::Recipe recipe(std::vector<std::int64_t> text) const;

 private:
  using File = harness::SafetensorsIndex;

  void open_files(const std::filesystem::path& folder);
  [[nodiscard]] std::pair<const File*, const File::Entry*> find(const nn::Uniform& weight) const;

  nn::PythiaConfig config_;
  /// The file that names the tensors.
  std::filesystem::path listing_;
  /// By the name of a tensor.
  std::map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace assay::e2e
