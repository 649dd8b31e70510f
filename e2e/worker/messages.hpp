#pragma once

/// A run's data and settings, as the reference and the benchmarks' workers read them.

#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "e2e/nn/settings.hpp"
#include "e2e/nn/values.hpp"
#include "harness/support/field.hpp"

namespace assay::e2e {

template <class Element>
harness::Json bytes_of(const std::vector<Element>& elements) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(elements.data());
  return harness::Json::binary(
      std::vector<std::uint8_t>(first, first + (elements.size() * sizeof(Element))));
}

inline harness::Json message_of(const nn::Values& values) {
  const bool is_real = values.integers.empty();
  return {{"name", values.name},
          {"dtype", is_real ? "f32" : "i64"},
          {"shape", values.shape},
          {"data", is_real ? bytes_of(values.reals) : bytes_of(values.integers)}};
}

inline harness::Json message_of(const nn::OptimizerSettings& optimizer) {
  // In the order of nn::OptimizerSettings::Kind.
  constexpr std::array<std::string_view, 3> kKinds = {"sgd", "adam", "adamw"};
  return {{"kind", kKinds.at(static_cast<std::size_t>(optimizer.kind))},
          {"lr", optimizer.lr},
          {"weight_decay", optimizer.weight_decay},
          {"beta1", optimizer.beta1},
          {"beta2", optimizer.beta2},
          {"eps", optimizer.eps}};
}

}  // namespace assay::e2e
