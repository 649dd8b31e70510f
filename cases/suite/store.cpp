#include "cases/suite/store.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "harness/support/append.hpp"

namespace assay::cases {

Store::Store(const Path& cases_folder, const Ops& ops, bool strict) {
  std::set<std::string_view> families;
  for (const Signature* op : ops) {
    families.insert(op->family);
  }
  std::vector<Path> typed_files = files_in(cases_folder / "regressions", ".json");
  if (strict) {
    append(typed_files, files_in(cases_folder / "regressions" / "strict", ".json"));
  }
  for (const std::string_view family : families) {
    if (const Path path = GoldenFile::path_of(cases_folder, family); exists(path)) {
      golden_files_.emplace(family, path);
    }
    if (const Path path = (cases_folder / "typed" / family).concat(".json"); exists(path)) {
      typed_files.push_back(path);
    }
  }
  for (const Path& path : typed_files) {
    std::ranges::move(read_case_file(path), std::back_inserter(typed_));
  }
}

std::vector<Golden> Store::goldens_of(const Signature& op) const {
  const auto file = golden_files_.find(op.family);
  return file == golden_files_.end() ? std::vector<Golden>() : file->second.goldens_of(op.name);
}

std::vector<SampledGolden> Store::sampled_of(const Signature& op) const {
  const auto file = golden_files_.find(op.family);
  return file == golden_files_.end() ? std::vector<SampledGolden>()
                                     : file->second.sampled_of(op.name);
}

std::vector<TypedCase> Store::typed_cases_of(const Signature& op) const {
  std::vector<TypedCase> found;
  std::ranges::copy_if(typed_, std::back_inserter(found),
                       [&](const TypedCase& typed) { return typed.test.op == op.name; });
  return found;
}

}  // namespace assay::cases
