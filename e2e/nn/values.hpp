#pragma once

/// Seeded weights and data on the host. A seed gives the same bits on every machine.

#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

namespace assay::nn {

using Shape = std::vector<std::int64_t>;

/// A named row-major tensor of either f32 or i64 values.
struct Values {
  std::string name;
  Shape shape;
  std::vector<float> reals;
  std::vector<std::int64_t> integers;
};

/// A tensor whose elements are uniform within `radius` of `centre`.
struct Uniform {
  std::string name;
  Shape shape;
  double radius = 1;
  double centre = 0;
};

/// The radius of a uniform distribution of variance 1.
inline constexpr double kUnitVarianceRadius = std::numbers::sqrt3;

/// Each name has a stream of its own.
Values draw(const Uniform& tensor, std::uint64_t seed);
Values draw_labels(std::string name, Shape shape, std::int64_t classes, std::uint64_t seed);

/// The names, shapes and initial distributions of a model's weights.
struct WeightPlan {
  WeightPlan& linear(const std::string& name, std::int64_t inputs, std::int64_t outputs,
                     bool bias = true);
  WeightPlan& convolution(const std::string& name, std::int64_t inputs, std::int64_t outputs,
                          std::int64_t size);
  WeightPlan& rms_norm(const std::string& name, std::int64_t width);
  WeightPlan& layer_norm(const std::string& name, std::int64_t width);
  WeightPlan& embedding(const std::string& name, std::int64_t rows, std::int64_t width);
  WeightPlan& lstm(const std::string& name, std::int64_t inputs, std::int64_t hidden);

  std::vector<Uniform> weights;
};

}  // namespace assay::nn
