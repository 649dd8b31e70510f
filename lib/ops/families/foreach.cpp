#include "ops/workarounds/families/updates/foreach.hpp"

#include <cmath>

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/mechanisms/working_dtype.hpp"

namespace assay::ops {
namespace {

/// libtorch would refuse such an entry too, but perhaps after it has changed others.
void check_each_modifiable(TensorList tensors, const char* name) {
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    check_modifiable(tensors[i], workarounds::is_differentiated(tensors[i]), {name, i});
  }
}

/// Checks the destinations, and returns whether there is anything to do.
bool check_destinations(TensorList tensors, const char* name) {
  Destinations destinations;
  destinations.add(tensors, name);
  destinations.check_distinct();
  check_each_modifiable(tensors, name);
  return !tensors.empty();
}

/// The entries of `b`, each checked against its destination in `a`.
std::vector<Tensor> checked_sources(TensorList a, TensorList b) {
  std::vector<Tensor> sources;
  sources.reserve(b.size());
  for (int64_t i = 0; i < std::ssize(b); ++i) {
    const Name name{"b", i};
    check_modifiable(a[i], workarounds::is_differentiated(b[i]), {"a", i});
    check_broadcasts_to(b[i], a[i].sizes(), name);
    check_device(b[i], a[i].device(), name);
    if (!a[i].is_floating_point()) {
      check_dtype(b[i], kIntegers, name);
    }
    sources.push_back(*safe_source(b[i], a[i], name));
  }
  return sources;
}

}  // namespace

void foreach_add_scalar_(TensorList tensors, double scalar) {
  if (check_destinations(tensors, "tensors")) {
    workarounds::add_to_each(tensors, scalar);
  }
}

void foreach_mul_scalar_(TensorList tensors, double scalar) {
  if (check_destinations(tensors, "tensors")) {
    workarounds::multiply_each(tensors, scalar);
  }
}

void foreach_zero_(TensorList tensors) {
  check_each_modifiable(tensors, "tensors");
  if (!tensors.empty()) {
    at::_foreach_zero_(tensors);
  }
}

void foreach_sqrt_(TensorList tensors) {
  if (check_destinations(tensors, "tensors")) {
    at::_foreach_sqrt_(tensors);
  }
}

void foreach_add_list_(TensorList a, TensorList b, double alpha) {
  // One integer entry makes alpha an integer for all of them.
  Scalar factor = alpha;
  for (size_t i = 0; i < a.size(); ++i) {
    const Scalar for_entry = scalar_for(at::result_type(a[i], b[i]), alpha, "alpha");
    if (!for_entry.isFloatingPoint()) {
      factor = for_entry;
    }
  }
  if (check_destinations(a, "a")) {
    workarounds::add_to_each(a, checked_sources(a, b), factor);
  }
}

void foreach_lerp_scalar_(TensorList a, TensorList b, double weight) {
  for (int64_t i = 0; i < std::ssize(a); ++i) {
    check_dtype(b[i], dtype_bit(a[i].scalar_type()), {"b", i});
  }
  if (check_destinations(a, "a")) {
    workarounds::lerp_each(a, checked_sources(a, b), weight);
  }
}

std::vector<Tensor> foreach_norm(TensorList tensors, double ord) {
  check_number(ord, "ord");
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    require(tensors[i].numel() > 0 || (ord >= 0 && std::isfinite(ord)), "expected ",
            Name{"tensors", i}, " to have elements for a norm of order ", ord,
            " but received none");
  }
  return tensors.empty() ? std::vector<Tensor>() : workarounds::norm_of_each(tensors, ord);
}

}  // namespace assay::ops
