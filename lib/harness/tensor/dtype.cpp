#include "harness/tensor/dtype.hpp"

#include <algorithm>

namespace assay::harness {
namespace {

template <class Predicate>
std::optional<DType> find_dtype(Predicate matches) {
  const auto* found = std::ranges::find_if(kAllDTypes, matches);
  return found == kAllDTypes.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::string_view name_of(DType dtype) { return info(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  return find_dtype([&](DType dtype) { return name_of(dtype) == name; });
}

std::optional<DType> dtype_with_code(std::int64_t code) {
  return find_dtype([&](DType dtype) { return static_cast<std::int64_t>(dtype) == code; });
}

}  // namespace assay::harness
