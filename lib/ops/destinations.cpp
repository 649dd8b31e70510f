#include "ops/destinations.hpp"

#include <ATen/MemoryOverlap.h>

#include <algorithm>
#include <utility>

namespace assay::ops {
namespace {

/// Whether each stride steps over everything that the smaller strides reach.
bool strides_nest(const Tensor& t) {
  c10::SmallVector<std::pair<int64_t, int64_t>, 8> strides_and_sizes;
  for (int64_t dim = 0; dim < t.dim(); ++dim) {
    if (t.size(dim) > 1) {
      strides_and_sizes.emplace_back(t.stride(dim), t.size(dim));
    }
  }
  std::sort(strides_and_sizes.begin(), strides_and_sizes.end());
  int64_t reach = 0;
  for (const auto& [stride, size] : strides_and_sizes) {
    if (stride <= reach) {
      return false;
    }
    reach += stride * (size - 1);
  }
  return true;
}

}  // namespace

void check_writable(const Tensor& t, Name name) {
  if (!t.is_non_overlapping_and_dense() && t.numel() > 0 && !strides_nest(t)) {
    refuse("expected ", name, " to have no overlapping elements but received shape ", t.sizes(),
           " with strides ", t.strides());
  }
}

c10::MaybeOwned<Tensor> safe_source(const Tensor& source, const Tensor& destination, Name name) {
  if (source.is_alias_of(destination)) {
    const at::MemOverlapStatus overlap = at::get_overlap_status(destination, source);
    require(overlap != at::MemOverlapStatus::Partial, "expected ", name,
            " to be the destination or apart from it but received a partial overlap");
    if (overlap == at::MemOverlapStatus::TooHard) {
      return c10::MaybeOwned<Tensor>::owned(source.clone());
    }
  }
  return c10::MaybeOwned<Tensor>::borrowed(source);
}

void Destinations::add(const Tensor& t, Name name) {
  if (!t.defined() || t.numel() == 0) {
    return;
  }
  check_writable(t, name);
  // Views with gaps may interleave, so they claim only their first element.
  const size_t bytes = t.is_non_overlapping_and_dense() ? t.nbytes() : t.itemsize();
  const auto begin = reinterpret_cast<uintptr_t>(t.const_data_ptr());
  extents_.push_back({begin, begin + bytes, name});
}

void Destinations::add(TensorList tensors, Name name) {
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    add(tensors[i], {name.text, i});
  }
}

void Destinations::check_distinct() {
  std::stable_sort(extents_.begin(), extents_.end(),
                   [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
  for (size_t i = 1; i < extents_.size(); ++i) {
    require(extents_[i - 1].end <= extents_[i].begin, "expected ", extents_[i - 1].name, " and ",
            extents_[i].name, " to be apart but received tensors that overlap");
  }
}

}  // namespace assay::ops
