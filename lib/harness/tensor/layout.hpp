#pragma once

#include <cstdint>
#include <vector>

#include "harness/tensor/array.hpp"

namespace assay::harness {

/// Where a view's elements lie in its storage, counted in elements.
struct Layout {
  Shape strides;
  std::int64_t offset = 0;

  bool operator==(const Layout&) const = default;
};

Shape row_major_strides(const Shape& shape);

/// The storage position of each element, in row-major order of the elements.
std::vector<std::int64_t> storage_positions(const Shape& shape, const Layout& layout);

/// The number of elements that a storage needs to hold the view.
std::int64_t storage_extent(const Shape& shape, const Layout& layout);

/// Whether the view is plain row-major from the start of its storage. Dims of size 1 don't count.
bool is_row_major(const Shape& shape, const Layout& layout);

/// Gives elements that share a storage position the value of the first of them.
void unify_overlaps(Array& array, const Layout& layout);

}  // namespace assay::harness
