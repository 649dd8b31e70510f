#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cases/suite/digest.hpp"
#include "cases/suite/safetensors.hpp"
#include "harness/support/field.hpp"

namespace assay::cases {

/// A case frozen with the reference's answer.
struct Golden {
  Case test;
  Answer answer;
  /// From cases/typed, as opposed to the generators.
  bool typed = false;
};

/// A case that is stored in short, because it or its answer is large.
struct SampledGolden {
  /// As in a case file, with seeded fills.
  std::shared_ptr<const Json> input;
  Digest digest;

  [[nodiscard]] Case test() const;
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
  [[nodiscard]] std::vector<SampledGolden> sampled_of(std::string_view op) const;

  void add(std::string_view op, const std::vector<Golden>& goldens);
  void add(std::string_view op, const std::vector<SampledGolden>& goldens);
  void write(const Path& path) const;

 private:
  /// An empty list if there is no such tensor.
  [[nodiscard]] Json read_list(const std::string& name) const;
  void write_list(const std::string& name, const Json& list);

  Path path_;
  Safetensors contents_;
};

}  // namespace assay::cases
