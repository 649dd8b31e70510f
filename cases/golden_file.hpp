#pragma once

#include <string_view>
#include <vector>

#include "cases/safetensors.hpp"
#include "harness/answer.hpp"
#include "harness/case.hpp"

namespace assay::cases {

/// A case frozen with the reference's answer.
struct Golden {
  Case test;
  Answer answer;
  /// From cases/typed, as opposed to the generators.
  bool typed = false;
};

/// One family's goldens. docs/formats.md describes the layout.
class GoldenFile {
 public:
  /// An empty one, to fill.
  GoldenFile();
  explicit GoldenFile(const Path& path);

  static Path path_of(const Path& cases_folder, std::string_view family);

  /// None if the file does not have the op.
  [[nodiscard]] std::vector<Golden> goldens_of(std::string_view op) const;

  void add(std::string_view op, const std::vector<Golden>& goldens);
  void write(const Path& path) const;

 private:
  Path path_;
  Safetensors contents_;
};

}  // namespace assay::cases
