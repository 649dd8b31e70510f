#pragma once

#include <map>
#include <string>
#include <vector>

#include "cases/suite/golden_file.hpp"
#include "harness/case/case_file.hpp"

namespace assay::cases {

using Ops = std::vector<const Signature*>;

/// The stored cases of some ops: their goldens, and the typed cases of cases/typed and
/// cases/regressions.
class Store {
 public:
  /// Reads the files of the ops' families. A family may lack a golden file. The `strict`
  /// regressions ask for more than the reference does, so they are for the op library alone.
  Store(const Path& cases_folder, const Ops& ops, bool strict = true);

  [[nodiscard]] std::vector<Golden> goldens_of(const Signature& op) const;
  [[nodiscard]] std::vector<SampledGolden> sampled_of(const Signature& op) const;
  [[nodiscard]] std::vector<TypedCase> typed_cases_of(const Signature& op) const;

 private:
  std::map<std::string_view, GoldenFile> golden_files_;
  std::vector<TypedCase> typed_;
};

}  // namespace assay::cases
