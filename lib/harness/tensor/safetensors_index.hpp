#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "harness/tensor/array.hpp"

namespace assay::harness {

/// The header of a safetensors file of any size, whose tensors are read one at a time.
class SafetensorsIndex {
 public:
  struct Entry {
    /// As the format spells it: "F32", "U8".
    std::string dtype;
    Shape shape;
    /// In bytes, from the start of the file.
    std::int64_t offset = 0;
    std::int64_t size = 0;
  };

  /// Errors start with the path.
  explicit SafetensorsIndex(std::filesystem::path path);

  [[nodiscard]] Bytes read(const Entry& entry) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const { return metadata_; }
  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  void read_header();

  std::filesystem::path path_;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, Entry> entries_;
};

}  // namespace assay::harness
