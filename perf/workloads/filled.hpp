#pragma once

// For workloads whose tensors each hold one number, so that the right result is known.

#include <fmt/format.h>

#include <assay/assay.hpp>
#include <cmath>
#include <string_view>

#include "harness/c_worker/tensors.hpp"

namespace assay::perf {

/// The subject's device, as the C++ header names it.
inline assay::Device device_of(const harness::Tensors& tensors) {
  return {static_cast<assay::DeviceType>(tensors.device().type), tensors.device().index};
}

/// The number that fills these f32 tensors. Throws a Refusal unless it is `want`, within rounding.
inline double checked_filling(Span<Tensor> tensors, double want, std::string_view name) {
  constexpr double kRounding = 16 * 0x1p-23;
  double got = 0;
  for (const Tensor& tensor : tensors) {
    for (const Tensor& extreme : {tensor.min(), tensor.max()}) {
      got = extreme.item<double>();
      if (!(std::abs(got - want) <= kRounding * std::abs(want))) {
        throw harness::Refusal(
            fmt::format("expected {:.8g} throughout {} but received {:.8g}", want, name, got));
      }
    }
  }
  return got;
}

}  // namespace assay::perf
