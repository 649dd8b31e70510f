#include "harness/tensor/layout.hpp"

#include <algorithm>

namespace assay::harness {

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

std::vector<std::int64_t> storage_positions(const Shape& shape, const Layout& layout) {
  if (element_count(shape) == 0) {
    return {};
  }
  std::vector<std::int64_t> positions = {layout.offset};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::vector<std::int64_t> finer;
    finer.reserve(positions.size() * shape[dim]);
    for (const std::int64_t start : positions) {
      for (std::int64_t index = 0; index < shape[dim]; ++index) {
        finer.push_back(start + (index * layout.strides[dim]));
      }
    }
    positions = std::move(finer);
  }
  return positions;
}

std::int64_t storage_extent(const Shape& shape, const Layout& layout) {
  if (element_count(shape) == 0) {
    return layout.offset;
  }
  std::int64_t last = layout.offset;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    last += (shape[dim] - 1) * layout.strides[dim];
  }
  return last + 1;
}

bool is_row_major(const Shape& shape, const Layout& layout) {
  const Shape plain = row_major_strides(shape);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] > 1 && layout.strides[dim] != plain[dim]) {
      return false;
    }
  }
  return layout.offset == 0;
}

void unify_overlaps(Array& array, const Layout& layout) {
  constexpr std::int64_t kNoOwner = -1;
  std::vector<std::int64_t> owners(storage_extent(array.shape, layout), kNoOwner);
  const std::vector<std::int64_t> positions = storage_positions(array.shape, layout);
  for (std::int64_t index = 0; index < std::ssize(positions); ++index) {
    std::int64_t& owner = owners[positions[index]];
    if (owner == kNoOwner) {
      owner = index;
    } else {
      array.copy_element(index, array, owner);
    }
  }
}

}  // namespace assay::harness
