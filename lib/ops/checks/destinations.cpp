#include "ops/checks/destinations.hpp"

#include <ATen/MemoryOverlap.h>
#include <torch/csrc/autograd/variable.h>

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
  std::ranges::sort(strides_and_sizes);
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

void check_modifiable(const Tensor& t, bool tracked, Name name) {
  if (!tracked) {
    return;
  }
  if (t.is_view()) {
    require(torch::autograd::impl::get_view_autograd_meta(t)->get_creation_meta() ==
                torch::autograd::CreationMeta::DEFAULT,
            "expected ", name,
            " to be modifiable but received one of several views from one call, or a view made "
            "without grad");
  }
  const at::TensorBase& base = t.is_view() ? t._base() : t;
  require(!(t.requires_grad() && base.is_leaf()), "expected ", name,
          " to be modifiable but received a leaf that requires grad");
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
  extents_.push_back({Footprint(t), name, /*is_written=*/true});
}

void Destinations::add(TensorList tensors, Name name) {
  extents_.reserve(extents_.size() + tensors.size());
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    add(tensors[i], {name.text, i});
  }
}

void Destinations::add_source(const Tensor& t, Name name) {
  if (t.defined() && t.numel() > 0) {
    extents_.push_back({Footprint(t), name, /*is_written=*/false});
  }
}

void Destinations::add_sources(TensorList tensors, Name name) {
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    add_source(tensors[i], {name.text, i});
  }
}

void Destinations::check_distinct() {
  std::ranges::stable_sort(extents_, {}, [](const Extent& e) { return e.footprint.begin(); });
  for (auto low = extents_.begin(); low != extents_.end(); ++low) {
    const int64_t end = low->footprint.end();
    for (auto high = low + 1; high != extents_.end() && high->footprint.begin() < end; ++high) {
      const bool is_written = low->is_written || high->is_written;
      require(!is_written || !low->footprint.overlaps(high->footprint), "expected ", low->name,
              " and ", high->name, " to be apart but received tensors that overlap");
    }
  }
}

}  // namespace assay::ops
