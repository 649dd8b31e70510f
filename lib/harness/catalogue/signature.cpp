#include "harness/catalogue/signature.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "harness/support/error.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

std::unordered_map<std::string_view, const Signature*> index_by_name() {
  std::unordered_map<std::string_view, const Signature*> index;
  for (const Signature& signature : signatures()) {
    index[signature.name] = &signature;
  }
  return index;
}

}  // namespace

std::span<const Field> Signature::about(Trait trait) const {
  const auto found = traits.find(trait);
  return found == traits.end() ? std::span<const Field>() : found->second;
}

bool Signature::supports(DType dtype) const {
  return std::ranges::find(dtypes, dtype) != dtypes.end();
}

bool Signature::differentiable() const {
  return std::ranges::any_of(params, &Param::differentiable);
}

const Param* Signature::find_param(std::string_view param_name) const {
  const auto found = std::ranges::find(params, param_name, &Param::name);
  return found == params.end() ? nullptr : &*found;
}

const Signature& signature_of(std::string_view name) {
  static const auto by_name = index_by_name();
  if (const auto found = by_name.find(name); found != by_name.end()) {
    return *found->second;
  }
  const auto names = mapped(signatures(), &Signature::name);
  throw Error("no op is named '{}'; did you mean '{}'?", name, nearest_name(name, names));
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates) {
  // A name that holds the whole of what was typed beats one that is merely short.
  const auto distance = [&](std::string_view candidate) {
    const std::size_t edits = edit_distance(name, candidate);
    return candidate.find(name) == std::string_view::npos ? 4 * edits : edits;
  };
  return *std::ranges::min_element(candidates, {}, distance);
}

}  // namespace assay::harness
