#include <ATen/OpMathType.h>

#include "ops/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/destinations.hpp"

namespace assay::ops {
namespace {

/// Checks the destinations, and returns whether there is anything to do.
bool check_destinations(TensorList tensors, const char* name) {
  Destinations destinations;
  destinations.add(tensors, name);
  destinations.check_distinct();
  return !tensors.empty();
}

/// The entries of `b`, each checked against its destination in `a`.
std::vector<Tensor> checked_sources(TensorList a, TensorList b) {
  std::vector<Tensor> sources;
  sources.reserve(b.size());
  for (int64_t i = 0; i < std::ssize(b); ++i) {
    const Name name{"b", i};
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
    at::_foreach_add_(tensors, scalar);
  }
}

void foreach_mul_scalar_(TensorList tensors, double scalar) {
  if (check_destinations(tensors, "tensors")) {
    at::_foreach_mul_(tensors, scalar);
  }
}

void foreach_zero_(TensorList tensors) {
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
    const Scalar for_entry = element_for(at::result_type(a[i], b[i]), alpha, "alpha");
    if (!for_entry.isFloatingPoint()) {
      factor = for_entry;
    }
  }
  if (check_destinations(a, "a")) {
    at::_foreach_add_(a, checked_sources(a, b), factor);
  }
}

void foreach_lerp_scalar_(TensorList a, TensorList b, double weight) {
  for (int64_t i = 0; i < std::ssize(a); ++i) {
    check_dtype(b[i], dtype_bit(a[i].scalar_type()), {"b", i});
    element_for(at::toOpMathType(a[i].scalar_type()), weight, "weight");
  }
  if (check_destinations(a, "a")) {
    at::_foreach_lerp_(a, checked_sources(a, b), weight);
  }
}

std::vector<Tensor> foreach_norm(TensorList tensors, double ord) {
  check_number(ord, "ord");
  return tensors.empty() ? std::vector<Tensor>() : at::_foreach_norm(tensors, ord);
}

}  // namespace assay::ops
