#include <algorithm>
#include <ranges>

#include "property/aims/aiming.hpp"

namespace assay::property {
namespace {

using Kind = Aim::Kind;

constexpr std::int64_t kManyElements = 65'536;

/// `size`, or the nearest that the axis allows.
std::int64_t allowed(const Axis& axis, std::int64_t size) {
  return std::max(axis.min, std::min(size, axis.is_wide() ? axis.aimed_cap : axis.cap));
}

/// Neighbours differ, and none is 1 that need not be, so that no two axes can be confused.
Shape small_sizes(const std::vector<Axis>& axes, std::int64_t kinds) {
  Shape sizes;
  for (const Axis& axis : axes) {
    sizes.push_back(allowed(axis, 2 + (std::ssize(sizes) % kinds)));
  }
  return sizes;
}

/// Small sizes beside a long axis: the first few are 2 or 3, from the end, and the rest 1.
Shape sizes_beside(const std::vector<Axis>& axes, std::size_t long_axis, std::int64_t length) {
  const std::int64_t most_lanes = length > kManyElements / 2 ? 2 : 6;
  Shape sizes = small_sizes(axes, 2);
  std::int64_t lanes = 1;
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    if (axis != long_axis) {
      sizes[axis] = lanes * sizes[axis] > most_lanes ? allowed(axes[axis], 1) : sizes[axis];
      lanes *= sizes[axis];
    }
  }
  sizes[long_axis] = allowed(axes[long_axis], length);
  return sizes;
}

std::int64_t main_elements(const std::vector<Axis>& axes, const Shape& sizes) {
  std::int64_t elements = 1;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    elements *= axes[axis].apart ? 1 : sizes[axis];
  }
  return elements;
}

/// Sizes from `wanted` up, `step` apart, or the least such sizes that make many elements.
Shape large_sizes(const std::vector<Axis>& axes, std::int64_t wanted, std::int64_t step,
                  std::int64_t work) {
  const auto sizes_from = [&](std::int64_t first, bool small_batches) {
    Shape sizes;
    for (const Axis& axis : axes) {
      const bool is_small = (small_batches && axis.batch) || !axis.is_wide();
      sizes.push_back(allowed(axis, is_small ? 2 : first));
      first += is_small ? 0 : step;
    }
    return sizes;
  };
  // Tiles lie along the other axes, so batches give way first.
  const auto is_tiled = [](const Axis& axis) {
    return axis.is_wide() && !axis.batch && !axis.apart;
  };
  const bool small_batches =
      std::ranges::count_if(axes, is_tiled) > 1 &&
      (wanted > kManyElements || main_elements(axes, sizes_from(wanted, false)) > kManyElements);
  std::int64_t first = std::min<std::int64_t>(wanted, 3);
  while (first < wanted && main_elements(axes, sizes_from(first, small_batches)) <= kManyElements) {
    first += std::max<std::int64_t>(step, 1);
  }
  Shape sizes = sizes_from(first, small_batches);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].apart) {
      const std::int64_t room = work / (element_count(sizes) / sizes[axis]);
      sizes[axis] = allowed(axes[axis], std::min(sizes[axis], std::max<std::int64_t>(room, 2) | 1));
    }
  }
  return sizes;
}

std::optional<Shape> with_length(const std::vector<Axis>& axes, std::int64_t length) {
  const auto last = std::ranges::find_if(std::views::reverse(axes), &Axis::is_wide);
  if (last == axes.rend()) {
    return std::nullopt;
  }
  Shape sizes = sizes_beside(axes, axes.rend() - last - 1, length);
  const auto summed = std::ranges::find(axes, Reduced::always, &Axis::reduced);
  if (summed != axes.end() && length * length <= kManyElements) {
    sizes[summed - axes.begin()] = allowed(*summed, length);
  }
  return sizes;
}

/// For ops of so many axes that they cannot all be large at once.
std::optional<Shape> with_two_dims(const std::vector<Axis>& axes, std::size_t first,
                                   std::int64_t size) {
  Shape sizes;
  for (const Axis& axis : axes) {
    sizes.push_back(allowed(axis, axis.batch ? 1 : 2));
  }
  const std::size_t second = first + 1;
  if (axes.size() < 3 || second >= axes.size() || axes[first].batch || !axes[first].is_wide() ||
      !axes[second].is_wide()) {
    return std::nullopt;
  }
  sizes[first] = allowed(axes[first], size + 1);
  sizes[second] = allowed(axes[second], size + 3);
  return sizes;
}

}  // namespace

std::optional<Shape> aimed_sizes(const Aim& aim, const std::vector<Axis>& axes, std::int64_t work) {
  const auto which = static_cast<std::size_t>(aim.which);
  if (axes.empty()) {
    return std::nullopt;
  }
  switch (aim.kind) {
    case Kind::length:
    case Kind::limits:
      return with_length(axes, aim.size);
    case Kind::one_dim:
      if (which >= axes.size() || !axes[which].is_wide()) {
        return std::nullopt;
      }
      return sizes_beside(axes, which, aim.size);
    case Kind::two_dims:
      return with_two_dims(axes, which, aim.size);
    case Kind::equal_dims:
    case Kind::same_tensor:
    case Kind::overlap:
      return large_sizes(axes, aim.size, 0, work);
    case Kind::empty_dim:
      if (which < axes.size() && axes[which].min == 0) {
        Shape sizes = small_sizes(axes, 3);
        sizes[which] = 0;
        return sizes;
      }
      return std::nullopt;
    default:
      return aim.size > 0 ? large_sizes(axes, aim.size + 1, 2, work) : small_sizes(axes, 3);
  }
}

}  // namespace assay::property
